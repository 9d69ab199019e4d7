import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.slurmdbd import slurmdbd_conf
from tests.support.planning import declared, lines, planned, texts

HOSTS = {
    "c1": declared(memory_mb=32000),
    "g1": declared(gres=[{"name": "gpu", "type": "a100", "count": 2}, {"name": "gpu", "type": "t4", "count": 1}]),
}
DATABASE = {"slurm_database": ["head"]}


def test_first_run_gets_one_partition_and_derived_settings():
    result = planned(HOSTS)
    assert lines(result, "PartitionName") == ["PartitionName=main Nodes=ALL Default=YES"]
    # 32000 MiB less 5%, over 16 CPUs
    assert lines(result, ("DefMem", "GresTypes", "Accounting")) == ["DefMemPerCPU=1900", "GresTypes=gpu"]
    assert lines(result, "NodeName", "gres.conf") == [
        "NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1]",
        "NodeName=g1 Name=gpu Type=t4 File=/dev/nvidia2",
    ]
    assert "ConstrainDevices=YES" in texts(result)["cgroup.conf"]


def test_slurmdbd_tracks_each_gpu_type():
    result = planned(HOSTS, groups=DATABASE, slurm_gpu_type_names={"t4": "small"})
    assert lines(result, "AccountingStorageTRES") == ["AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:small"]


def test_shards_are_tracked_and_weigh_their_share_of_a_gpu():
    def node(gpu_type, shard_type):
        shards = {"name": "shard", "count": 16, **({"type": shard_type} if shard_type else {})}
        return declared(gres=[{"name": "gpu", "type": gpu_type, "count": 2}, shards])

    rates = {"cpu_hour": 0, "gpu_types": {"a100": 2, "t4": 1}}
    hosts = {"g1": node("a100", "a100"), "g2": node("t4", None)}
    result = planned(hosts, groups=DATABASE, slurm_rates=rates, slurm_budget_weights=True)
    assert lines(result, "AccountingStorageTRES")[0].endswith(",gres/shard,gres/shard:a100,gres/shard:t4")
    assert ",GRES/shard=25000,GRES/shard:t4=-12500" in lines(result, "PartitionName")[0]
    assert "the highest price for a shard that has no type" in str(result.warnings)


def test_sites_keys_win_in_any_letter_case_and_shape():
    config = {
        "returntoservice": 2,
        "MpiDefault": None,
        "DefMemPerNode": 100,
        "DisableRootJobs": True,
        "PrologFlags": ["Contain", "X11"],
        "SchedulerParameters": {"bf_continue": True, "bf_window": 60, "defer": False},
        "SlurmctldHost": ["a", "b(127.0.0.2)"],
        "HealthCheckProgram": "/opt/site checks/run",
        "DownNodes": [{"name": "c1", "Reason": "ticket #4"}],
    }
    text = texts(planned(HOSTS, slurm_config=config))["slurm.conf"]
    for line in (
        "ReturnToService=2",
        "DisableRootJobs=YES",
        "PrologFlags=Contain,X11",
        "SchedulerParameters=bf_continue,bf_window=60",
        "SlurmctldHost=a\nSlurmctldHost=b(127.0.0.2)",
        'HealthCheckProgram="/opt/site checks/run"',
        'DownNodes=c1 Reason="ticket \\#4"',
    ):
        assert f"\n{line}\n" in text
    assert not [key for key in ("MpiDefault", "DefMemPerCPU", "ReturnToService=1", "=head") if key in text]


def test_partition_takes_inventory_groups_and_defaults():
    partitions = [{"name": "DEFAULT", "MaxTime": "1-0"}, {"name": "gpu", "groups": ["gpus"], "Default": "yes"}]
    result = planned(HOSTS, groups={"gpus": ["g1"]}, slurm_partitions=partitions)
    assert lines(result, "PartitionName") == ["PartitionName=gpu Nodes=g1 MaxTime=1-0 Default=yes DefMemPerCPU=3800"]


def test_sites_gres_lines_replace_the_derived_ones():
    entries = [
        {"File": f"/dev/g{files}", "Name": "gpu", "NodeName": "g1", "Type": kind}
        for kind, files in (("a100", "[0-1]"), ("t4", "7"))
    ]
    assert lines(planned(HOSTS, slurm_gres_config=entries), "NodeName", "gres.conf") == [
        "NodeName=g1 Name=gpu File=/dev/g[0-1] Type=a100",
        "NodeName=g1 Name=gpu File=/dev/g7 Type=t4",
    ]


def test_autodetect_needs_no_lines():
    result = planned(
        {}, slurm_nodes=[{"name": "g1", "CPUs": 4, "Gres": "gpu:4"}], slurm_gres_config=[{"AutoDetect": "nvml"}]
    )
    assert lines(result, ("Auto", "Node"), "gres.conf") == ["AutoDetect=nvml"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("slurm_cluster_name: null", "Set slurm_cluster_name"),
        ("slurm_config: {ClusterName: other}", "differ"),
        ("slurm_partitions: [{name: gpu, Nodes: 'g[1-3]'}]", r'Partition "gpu" lists g\[2-3\], which are not nodes'),
        ("slurm_partitions: [{name: a, groups: [nope]}]", "the group 'nope'"),
        ("slurm_partitions: [{name: a, groups: [slurm_controller]}]", "lists head"),
        ("slurm_partitions: [{name: a, Default: yes}, {name: b, default: 'YES'}]", '"a" and "b" are each the default'),
        ("slurm_partitions: [{name: a}, {name: a}]", '"a" is in slurm_partitions twice'),
        ("slurm_partitions: [{name: a, MaxTime: 24:00:00}]", "MaxTime is the number 86400.*Quote"),
        ("slurm_partitions: [{name: a, DefaultTime: 1:30}]", "DefaultTime is the number 90"),
        ("slurm_partitions: [{name: a, Nodes: c1, QOS: x}]", "needs slurmdbd"),
        ("slurm_partitions: [{name: a, Nodes: c1, TRESBillingWeights: GRES/gpu=2}]", "weight for gres/gpu"),
        ("slurm_enforce_limits: true", "AccountingStorageEnforce needs slurmdbd"),
        ("slurm_config: {AccountingStorageTRES: gres/gpu}", "AccountingStorageTRES needs slurmdbd"),
        ("slurm_config: {GresTypes: nic}", "GRES gpu, which GresTypes lacks"),
        ("slurm_config: {TreeWidth: 1, treewidth: 2}", "treewidth twice"),
        ("slurm_config: {NodeName: x}", "Put it in slurm_nodes"),
        ("slurm_nodes: [{name: g1, Gres: 'gpu:a100:4'}]", "g1: slurm.conf has gpu:a100:4 and gres.conf has gpu:a100:2"),
        ("slurm_nodes: [{name: x, CPUs: 1, Gres: 'gpu:1'}]", "x: slurm.conf has gpu:1 and gres.conf has no gpu"),
        ("slurm_gres_config: [{NodeName: c1, Name: gpu, File: /dev/x}]", "c1: slurm.conf has no gpu"),
        ("slurm_gres_config: [{NodeName: g1, Name: gpu, File: '/dev/x[0-2]'}]", "gres.conf has gpu:3"),
        ("slurm_gres_config: [{NodeName: g1, Name: gpu, Count: 3, File: /dev/x}]", "3 of gpu but 1 files"),
        ("slurm_gres_config: [{Name: gpu, Flie: /dev/x}]", "the key flie"),
        ("slurm_allow: [all]", 'slurm_allow has "all"'),
        ("slurm_version: newest", "slurm_version"),
    ],
)
def test_refusal_names_the_cause(variables, message):
    with pytest.raises(InputError, match=message):
        planned(HOSTS, **yaml.safe_load(variables))


@pytest.mark.parametrize("value", ["a\nSlurmUser=root", "a\rb", "a State=DOWN", "a#b", "a\\", 'a"b', "a\0"])
@pytest.mark.parametrize(
    "place",
    [
        lambda value: {"slurm_config": {"PrologFlags": value}},
        lambda value: {"slurm_config": {"PrologFlags": [value]}},
        lambda value: {"slurm_config": {value: 1}},
        lambda value: {"slurm_cgroup_config": {"CgroupPlugin": value}},
        lambda value: {"slurm_cluster_name": value},
        lambda value: {"slurm_nodes": [{"name": "c1", "Features": value}]},
        lambda value: {"slurm_partitions": [{"name": value}]},
        lambda value: {"slurm_partitions": [{"name": "a", "AllowGroups": value}]},
        lambda value: {"slurm_gres_config": [{"Name": "gpu", "Type": value}]},
    ],
)
def test_value_cannot_break_out_of_its_line(place, value):
    with pytest.raises(InputError, match=r"break out of its line|becomes part of it|not a valid Slurm key|Give a name"):
        planned(HOSTS, **place(value))


def test_refusal_does_not_show_a_password():
    with pytest.raises(InputError) as refusal:
        planned(HOSTS, slurm_config={"JobCompPass": "hunter\n2"})
    assert "hunter" not in str(refusal.value)


def test_database_password_is_passed_separately_from_the_settings():
    conf = slurmdbd_conf({"storagepass": "hunter2", "StorageHost": "db"}, "", {"a": {}, "b": {}}, ["a", "b"])
    assert (conf["password"], conf["local"]) == ("hunter2", False)
    assert conf["lines"][:2] == ["DbdHost=a", "DbdBackupHost=b"]
    assert "hunter2" not in "".join(conf["lines"])


def test_two_slurmdbd_cannot_each_have_their_own_database():
    with pytest.raises(InputError, match="StorageHost"):
        slurmdbd_conf({}, "", {"a": {}, "b": {}}, ["a", "b"])


def test_guards_count_on_exactly_the_users_and_qos_that_will_exist():
    accounts = [
        {"name": "Physics", "users": "ann, ben"},
        {"name": "bio", "users": [{"name": "cy"}, {"name": "di", "state": "absent"}]},
        {"name": "old", "state": "absent", "users": ["ed"]},
    ]
    result = planned({"c1": declared()}, slurm_accounts=accounts, slurm_qos=["long", {"name": "x", "state": "absent"}])
    assert result.accounts == (["long"], ["ann:physics", "ben:physics", "cy:bio"])
