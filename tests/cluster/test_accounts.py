"""slurm_accounts on real Slurm. The results are read with Slurm's own commands."""

import re
import shlex

import pytest

from tests.cluster.harness.daemons import PARTITIONS, SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import play, run_module, write_inventory

QOS = [
    {"name": "long", "MaxWall": "14-0", "description": "For Alice's runs", "flags": ["denyonlimit"], "priority": 5},
    {"name": "urgent", "preempt": ["long"], "max_tres_per_user": {"gres/gpu:a100": 2, "mem": "1.5G"}},
]
PHYSICS = {
    "name": "Physics",
    "parent": "science",
    "description": "Physics: théorie #1",
    "qos": ["normal", "long"],
    "default_qos": "long",
    "grp_tres": "cpu=64,mem=1T",
    "coordinators": ["alice"],
    "users": ["alice", {"name": "bob", "max_jobs": 3}, {"name": "bob", "partition": "gpu", "fairshare": "parent"}],
}
CHEMISTRY = {
    "name": "chemistry",
    "parent": "science",
    "qos": ["+urgent"],
    "users": [{"name": "bob", "default": True, "admin_level": "operator"}, "carol"],
}
SCIENCE = {"name": "science", "fairshare": 100, "organization": "Faculty"}
ACCOUNTS = [PHYSICS, CHEMISTRY, SCIENCE]


def apply(cluster, /, **options):
    return run_module("slurm_accounts", **{"bin_dir": cluster.bin_dir, **options})


def show(cluster, *words):
    return sorted(cluster.run("sacctmgr", "-nP", "show", *words).splitlines())


def writes(cluster):
    return cluster.sql("SELECT COUNT(*) FROM txn_table")


@pytest.fixture
def cluster(release):
    """A new database for each test, which is faster than undoing a test's changes."""
    with SlurmCluster(release) as slurm:
        slurm.configure()
        yield slurm.start(nodes=[])


@pytest.fixture
def declared(cluster):
    apply(cluster, accounts=ACCOUNTS, qos=QOS)


def test_check_mode_writes_nothing_and_shows_the_plan_that_follows(cluster):
    before = writes(cluster)
    planned = apply(cluster, accounts=ACCOUNTS, qos=QOS, check_mode=True, diff=True)
    assert writes(cluster) == before
    assert planned["changed"]
    assert planned["plan"] == apply(cluster, accounts=ACCOUNTS, qos=QOS)["plan"]
    assert "association bob account=physics: max_jobs=3\n" in planned["diff"]["after"]


@pytest.mark.usefixtures("declared")
class TestDeclared:
    def test_database_is_as_declared(self, cluster):
        columns = "format=Account,User,Partition,ParentName,Share,QOS,DefaultQOS,MaxJobs,GrpTRES"
        assert show(cluster, "assoc", "account=science,physics,chemistry", columns) == [
            "chemistry|bob|||1|normal,urgent|||",
            "chemistry|carol|||1|normal,urgent|||",
            "chemistry|||science|1|normal,urgent|||",
            "physics|alice|||1|long,normal|long||",
            "physics|bob|gpu||parent|long,normal|long||",
            "physics|bob|||1|long,normal|long|3|",
            "physics|||science|1|long,normal|long||cpu=64,mem=1T",
            "science|||root|100|normal|||",
        ]
        users = show(cluster, "user", "alice,bob", "withcoord", "format=User,DefaultAccount,Admin,Coordinators")
        assert users == ["alice|physics|None|physics", "bob|chemistry|Operator|"]
        assert show(cluster, "account", "physics", "format=Description") == ["physics: théorie #1"]
        assert show(cluster, "qos", "long,urgent", "format=Name,MaxWall,Flags,Priority,Preempt,MaxTRESPU,Descr") == [
            "long|14-00:00:00|DenyOnLimit|5|||for alice`s runs",
            "urgent|||0|long|gres/gpu:a100=2,mem=1.50G|urgent",
        ]

    def test_second_run_and_the_export_change_nothing(self, cluster):
        before = writes(cluster)
        assert not apply(cluster, accounts=ACCOUNTS, qos=QOS, purge=True)["changed"]
        exported = run_module("slurm_accounts_info", bin_dir=cluster.wrappers(["sacctmgr", "scontrol"], "nobody"))
        assert [account["name"] for account in exported["accounts"]] == ["science", "chemistry", "physics"]
        assert apply(cluster, accounts=exported["accounts"], qos=exported["qos"], purge=True)["plan"] == []
        assert writes(cluster) == before

    def test_what_was_added_by_hand_is_drift_and_no_change(self, cluster):
        assert apply(cluster, accounts=ACCOUNTS, qos=QOS)["drift"] == []
        for words in (
            "add account stray",
            "add user eve account=stray,physics",
            "modify user carol set MaxJobs=4",
            "modify account root set GrpJobs=900",
            "add qos extra",
            "modify qos normal,long set GrpTRES=cpu=8",
        ):
            cluster.run("sacctmgr", "-i", *words.split())
        result = apply(cluster, accounts=ACCOUNTS, qos=QOS)
        assert not result["changed"]
        assert result["drift"] == [
            'max_jobs=4 of user "carol" of account "chemistry"',
            'user "eve" of account "physics"',
            'grp_jobs=900 of account "root"',
            'account "stray", with 1 user',
            'QOS "extra"',
            'grp_tres.cpu=8 of QOS "long"',
            'grp_tres.cpu=8 of QOS "normal"',
        ]
        foreseen = apply(cluster, accounts=ACCOUNTS, qos=QOS, purge=True, check_mode=True)["drift"]
        apply(cluster, accounts=ACCOUNTS, qos=QOS, purge=True)
        assert foreseen == apply(cluster, accounts=ACCOUNTS, qos=QOS)["drift"] != result["drift"]

    def test_error_in_the_last_entry_prevents_the_first_write(self, cluster):
        before = writes(cluster)
        accounts = [{"name": "early"}, {"name": "late", "max_tres": {"gres/gpu:v100": 1}}]
        assert "gres/gpu:v100" in apply(cluster, accounts=accounts, qos=[{"name": "new"}], succeeds=False)["msg"]
        assert writes(cluster) == before

    def test_every_setting_can_be_set_and_purged(self, cluster):
        counts = dict.fromkeys(("GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "MinPrioThreshold", "Priority"), 7)
        tres = ("GrpTRES", "GrpTRESRunMins", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode")
        shared = {**counts, **dict.fromkeys(tres, "cpu=2048,mem=100"), "GrpWall": "90", "MaxWall": "1:00:01"}
        limits = {**shared, "MaxJobs": 0, "MaxJobsAccrue": 2, "MaxSubmitJobs": 3, "Fairshare": 9, "QOS": "long"}
        qos = {**shared, "Flags": "NoDecay,NoReserve", "Preempt": "long", "PreemptMode": "requeue", "GraceTime": 90}
        qos.update(PreemptExemptTime="5:30", UsageFactor=0.5, UsageThreshold=0.25, LimitFactor=2, MinTRES="cpu=1")
        for holder in ("Account", "User"):
            qos.update({f"{limit}Per{holder}": 4 for limit in ("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs")})
            qos[f"MaxTRESPer{holder}"] = "cpu=5"
        accounts = [{"name": "every", **limits, "DefaultQOS": "long", "users": [{"name": "erin", **limits}]}]
        apply(cluster, accounts=accounts, qos=[{"name": "every", **qos}])
        columns = "format=GrpWall,MaxWall,MaxJobs,MaxTRESPerNode,QOS"
        assert show(cluster, "assoc", "account=every", columns) == ["01:30:00|01:01:00|0|cpu=2048,mem=100M|long"] * 2
        times = ("qos", "every", "format=GraceTime,PreemptExemptTime,UsageFactor,Flags,Preempt")
        assert show(cluster, *times) == ["00:01:30|00:05:30|0.500000|NoReserve,NoDecay|long"]

        apply(cluster, accounts=[*ACCOUNTS, {"name": "every", "users": ["erin"]}], qos=[*QOS, "every"], purge=True)
        assert show(cluster, "assoc", "account=every", columns) == ["||||normal"] * 2
        assert show(cluster, *times) == ["00:00:00||1.000000||"]

    @pytest.mark.parametrize(
        ("key", "value"),
        [
            ("Flags", "Relative"),
            (
                "Flags",
                "DenyOnLimit,EnforceUsageThreshold,NoDecay,NoReserve,OverPartQOS,PartitionMaxNodes,PartitionMinNodes,"
                "PartitionTimeLimit,RequiresReservation,UsageFactorSafe",
            ),
            ("PreemptMode", "priority,cancel"),
            ("PreemptMode", "within,cluster"),
            ("PreemptMode", "cancel,requeue"),
            ("MaxTRESRunMinsPerAccount", "cpu=6"),
            ("MaxTRESRunMinsPerUser", "cpu=7"),
        ],
        ids=lambda text: text[:24],
    )
    def test_qos_setting_is_stored_or_refused_as_sacctmgr_does_it(self, cluster, key, value):
        """sacctmgr itself is given the setting for one QOS, and the module for another."""
        apply(cluster, qos=["byhand", "bymodule"])
        taken = cluster.attempt("sacctmgr", "-i", "modify", "qos", "byhand", "set", f"{key}={value}").returncode == 0
        before = writes(cluster)
        result = apply(cluster, qos=["alsonew", {"name": "bymodule", key: value}], succeeds=taken)
        if taken:
            stored = show(cluster, "qos", "byhand", f"format={key}")
            assert show(cluster, "qos", "bymodule", f"format={key}") == stored not in ([""], ["cluster"])
            exported = run_module("slurm_accounts_info", bin_dir=cluster.bin_dir)["qos"]
            assert not apply(cluster, qos=exported)["changed"]
            apply(cluster, qos=[*QOS, "bymodule"], purge=True)
            assert show(cluster, "qos", "bymodule", f"format={key}") in ([""], ["cluster"])
        else:
            assert re.search("needs Slurm|at most one", result["msg"])
            assert writes(cluster) == before

    def test_tree_and_qos_can_be_reversed(self, cluster):
        first = [
            {
                "name": "upper",
                "qos": "long",
                "coordinators": "dave",
                "users": ["dave", {"name": "eve", "default_qos": "long"}],
            },
            {"name": "lower", "parent": "upper", "users": [{"name": "dave", "qos": "+urgent"}]},
        ]
        apply(cluster, accounts=first, qos=[{"name": "hawk", "preempt": "dove"}, "dove"])
        second = [
            {"name": "upper", "parent": "lower", "qos": "urgent", "users": [{"name": "eve", "default_qos": "urgent"}]},
            {"name": "lower", "parent": "root", "coordinators": "dave", "users": [{"name": "dave", "qos": "+long"}]},
        ]
        # The daemons of 22.05 are not told when a preempt list becomes empty.
        dove = {"name": "dove", "preempt": "long" if cluster.release == "22.05" else "hawk"}
        result = apply(cluster, accounts=[*ACCOUNTS, *second], qos=[*QOS, "hawk", dove], purge=True)
        assert ('"hawk" may go on preempting' in str(result.get("warnings"))) == (cluster.release == "22.05")
        assert show(cluster, "assoc", "account=upper,lower", "format=Account,User,ParentName,QOS,DefaultQOS") == [
            "lower|dave||long,normal|",
            "lower||root|normal|",
            "upper|eve||urgent|urgent",
            "upper||lower|urgent|",
        ]
        assert show(cluster, "user", "dave", "format=DefaultAccount") == ["lower"]
        assert show(cluster, "qos", "hawk,dove", "format=Name,Preempt") == [f"dove|{dove['preempt']}", "hawk|"]

    def test_only_purge_removes_and_never_what_is_in_use(self, cluster):
        strays = [
            {"name": "above"},
            {"name": "busy", "parent": "above", "qos": "+queued", "users": ["root", "idle"]},
            {"name": "gone", "users": ["carol", "frank", {"name": "frank", "partition": "gpu"}]},
        ]
        apply(cluster, accounts=strays, qos=["queued", "unused"])
        job = cluster.submit("--hold", "--account=busy", "--qos=queued")
        assert not apply(cluster, accounts=ACCOUNTS, qos=QOS)["changed"]

        result = apply(cluster, accounts=ACCOUNTS, qos=QOS, purge=True)
        assert 'The account "busy" stays: it has jobs.' in result["kept"]
        left = [row for row in show(cluster, "assoc", "format=Account,User") if row[:3] not in ("phy", "che", "sci")]
        assert left == ["above|", "busy|", "busy|root", "root|", "root|root"]
        assert show(cluster, "qos", "format=Name") == ["long", "normal", "queued", "urgent"]
        assert cluster.job_state(job) == "PENDING"

        # A user and an account that were deleted are only marked so in the database.
        apply(cluster, accounts=[{"name": "gone", "description": "back", "users": ["frank"]}])
        assert show(cluster, "user", "frank", "format=DefaultAccount") == ["gone"]
        apply(cluster, accounts=[{"name": "gone", "state": "absent"}])
        assert show(cluster, "assoc", "account=gone") == []

    def test_run_fails_when_slurmdbd_stops_halfway_and_the_next_converges(self, cluster, tmp_path):
        real, pid = shlex.quote(str(cluster.bin_dir / "sacctmgr")), cluster.pids["slurmdbd"]
        stop = shlex.join([*cluster.enter(), "sh", "-c", f"kill {pid}; while test -e /proc/{pid}; do sleep 0.1; done"])
        (tmp_path / "sacctmgr").write_text(f'#!/bin/sh\n[ "$2" = load ] && {stop}\nexec {real} "$@"\n')
        (tmp_path / "sacctmgr").chmod(0o755)
        options = {"accounts": [{"name": "half", "qos": "half", "users": ["gina"]}], "qos": ["half"], "cluster": "lab"}
        assert "the next run does the rest" in apply(cluster, bin_dir=tmp_path, succeeds=False, **options)["msg"]
        assert "Check that slurmdbd runs" in apply(cluster, succeeds=False, **options)["msg"]

        cluster.start_daemon("slurmdbd")
        assert [change["kind"] for change in apply(cluster, **options)["plan"]] == ["account", "association", "user"]
        assert show(cluster, "assoc", "user=gina", "format=Account,QOS") == ["half|half"]

    def test_another_cluster_in_the_database_is_left_alone(self, cluster):
        there = [{"name": "physics", "max_jobs": 8, "users": ["carol", "hal"]}, {"name": "remote", "users": ["alice"]}]
        apply(cluster, accounts=there, qos=["theirs"], cluster="other", prepare=True)
        columns = ("assoc", "cluster=other", "format=Account,User,MaxJobs")
        before = show(cluster, *columns)
        assert {"physics|hal|8", "remote|alice|"} < set(before)
        apply(cluster, accounts=[*ACCOUNTS, {"name": "remote", "users": ["hal"]}], qos=QOS, purge=True)
        apply(cluster, accounts=[{"name": "physics", "state": "absent"}, {"name": "remote", "max_jobs": 1}])
        assert show(cluster, *columns) == before
        assert show(cluster, "assoc", "user=hal", "onlydefaults", "format=Cluster,Account") == [
            "lab|remote",
            "other|physics",
        ]
        assert "theirs" in show(cluster, "qos", "format=Name")


def test_limit_on_running_minutes_is_refused_where_slurm_would_not_enforce_it(release):
    """Every release stores it under its short name."""
    with SlurmCluster(release) as cluster:
        cluster.configure({"AccountingStorageEnforce": "limits,qos"}, nodes={"c01": None}, lines=PARTITIONS[:1])
        cluster.start()
        cluster.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxTRESRunMinsPU=cpu=15")
        # A controller that starts reads the database.
        cluster.stop_daemon("slurmctld")
        cluster.start_daemon("slurmctld")
        cluster.wait_for_job(cluster.submit("--time=10"), "RUNNING")
        second = ("squeue", "-h", "-o", "%T %r", "-j", cluster.submit("--time=10"))
        wait_until(lambda: re.search("RUNNING|RunMin", cluster.run(*second)), cluster.logs)
        held = "RUNNING" not in cluster.run(*second)

        result = apply(cluster, qos=[{"name": "normal", "max_tres_run_mins_per_user": "cpu=30"}], succeeds=held)
        assert held or "needs Slurm 24.05" in result["msg"]
        assert apply(cluster, qos=["normal"], purge=True)["changed"] == held


def test_role_prepares_a_running_cluster_for_its_first_enforced_accounts(release, tmp_path):
    variables = {
        "slurm_cluster_name": "lab",
        "slurm_qos": [{"name": "small", "max_tres": {"cpu": 4, "gres/gpu": 1}}],
        "slurm_accounts": [{"name": "physics", "users": ["daemon"]}],
    }
    task = "{{ansible.builtin.include_role: {{name: hpcops.cluster.accounting, tasks_from: {}}}}}"
    shown = "{ansible.builtin.debug: {msg: 'exported {{ accounting_exported | to_json }}'}}"
    for name, tasks in (
        ("before", [task.format("before_config")]),
        ("main", [task.format("main"), task.format("export"), shown]),
    ):
        (tmp_path / f"{name}.yml").write_text(f"- {{hosts: all, gather_facts: false, tasks: [{', '.join(tasks)}]}}")
    with SlurmCluster(release) as cluster:
        inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars()}}, **variables)
        cluster.configure(nodes={"c01": None}, lines=PARTITIONS[:1], accounting=False)
        cluster.start()
        running = cluster.submit(user="daemon")
        cluster.wait_for_job(running, "RUNNING")
        checked = play(tmp_path / "main.yml", inventory, "--check").text
        assert "cannot be compared until slurmdbd" in checked
        assert '{"slurm_accounts": [], "slurm_qos": []}' in checked

        enforced = {"AccountingStorageEnforce": "associations,limits,qos,safe", "AccountingStorageTRES": "gres/gpu"}
        cluster.configure(enforced, nodes={"c01": None}, lines=[f"{PARTITIONS[0]} QOS=small"])
        cluster._start_database()
        cluster.start_daemon("slurmdbd")
        assert "Limits on gres/gpu are left out" in play(tmp_path / "before.yml", inventory).text

        cluster.stop_daemon("slurmctld")
        cluster.start_daemon("slurmctld")
        wait_until(lambda: show(cluster, "tres", "type=gres"), "the GPUs to be tracked")
        assert '{"name": "physics", "users": ["daemon"]}' in play(tmp_path / "main.yml", inventory).text
        assert show(cluster, "qos", "small", "format=MaxTRES") == ["cpu=4,gres/gpu=1"]
        cluster.wait_for_job(cluster.submit(user="daemon"), "RUNNING")
        assert cluster.job_state(running) == "RUNNING"
