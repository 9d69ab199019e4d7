import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import Outcome, Review
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import (
    Controller,
    Remains,
    RetiredNode,
)
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.retired import sort_out
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec
from tests.support.fake_run import FakeRun
from tests.support.planning import MANAGED, Sources, declared, lines, surveyed, texts

BUSY, IDLE, DRAINED = RetiredNode(True, True, ["gpu"]), RetiredNode(False, False, []), RetiredNode(False, True, [])
GROUPS = {"slurm_controller": ["head"], "slurm_compute": ["n1", "n2"], "gpus": ["n1", "n2"], "slurm_retired": ["n2"]}
HOSTVARS = {"head": {}, "old": {}, "n1": declared(), "n2": declared()}
PARTITIONS = [{"name": "gpu", "groups": ["gpus"]}, {"name": "few", "Nodes": "n[1-2]"}, {"name": "one", "Nodes": "n2"}]


def plan_of(groups=None, hostvars=None, surveys=None, staying=None, known="", limit=HOSTVARS, **variables):
    hosts = read_hosts(
        {**HOSTVARS, **(hostvars or {})}, {**GROUPS, **(groups or {})}, surveys or {}, staying=staying or {}
    )
    spec = read_spec({"slurm_cluster_name": "lab", **variables}, Sources())
    return make_plan(spec, hosts, Controller(known, "", "", False), list(limit))


def retired_host(**remains):
    return surveyed(MANAGED._replace(roles=[], is_retired=True), None, remains=Remains(**remains))


def test_node_leaves_every_file_wherever_the_inventory_still_names_it():
    switches = {name: {**declared(), "slurm_switch": "leaf"} for name in ("n1", "n2")}
    plan = plan_of(hostvars=switches, slurm_partitions=PARTITIONS, slurm_nodes=[{"name": "n[1-2]", "Weight": 5}])
    assert lines(plan, "PartitionName") == [
        "PartitionName=gpu Nodes=n1",
        "PartitionName=few Nodes=n1",
        "PartitionName=one",
    ]
    assert lines(plan, "SwitchName", "topology.conf") == ["SwitchName=leaf Nodes=n1"]
    assert [line.split()[0] for line in lines(plan, "NodeName")] == ["NodeName=n1"]


def test_node_with_jobs_changes_no_file_though_it_has_left_its_groups_and_their_variables():
    before = plan_of({"slurm_retired": []}, slurm_partitions=PARTITIONS)
    left = {"slurm_compute": ["n1"], "gpus": ["n1"]}
    after = plan_of(left, {"n2": {}}, None, {"n2": BUSY}, before.known_hardware, slurm_partitions=PARTITIONS)
    assert texts(after) == texts(before)


def test_node_with_jobs_needs_its_entry_of_slurm_nodes():
    with pytest.raises(InputError, match="Keep its entry in slurm_nodes"):
        plan_of(hostvars={"n2": {}}, staying={"n2": BUSY})


def test_node_stays_whose_name_another_host_has_taken_over():
    plan = plan_of({"slurm_retired": ["old"]}, {"old": {"slurm_node_name": "n2"}})
    assert lines(plan, "NodeName")[0].startswith("NodeName=n[1-2] ")


@pytest.mark.parametrize(
    ("node", "limit", "check_mode", "stays", "is_drained"),
    [
        (BUSY, ["n2"], False, True, True),
        (BUSY, ["n2"], True, True, True),
        (IDLE, ["n2"], False, True, True),
        (IDLE, ["n2"], True, False, True),
        (DRAINED, ["n2"], False, False, False),
        (DRAINED, ["n1"], False, True, False),
        (IDLE, ["n1"], False, True, False),
    ],
)
def test_node_is_removed_only_when_it_is_drained_idle_and_within_the_limit(node, limit, check_mode, stays, is_drained):
    found = sort_out(read_hosts(HOSTVARS, GROUPS), {"n2": node}, limit, check_mode)
    assert ("n2" in found.staying, "n2" in found.to_drain) == (stays, is_drained)


@pytest.mark.parametrize(
    ("groups", "remains", "said"),
    [
        ({"slurm_controller": ["old", "head"]}, {}, "is the primary controller"),
        ({"slurm_database": ["old"]}, {}, "slurm_database has no other host"),
        ({}, {"is_primary": True}, "runs as the primary controller"),
        ({}, {"running": ["slurmdbd"]}, "has the accounts"),
        ({"slurm_database": ["head"]}, {"running": ["slurmdbd"], "has_database": True}, "has the accounts"),
    ],
)
def test_primary_and_database_are_refused(groups, remains, said):
    with pytest.raises(RefusedError, match=said):
        plan_of({"slurm_retired": ["old"], **groups}, surveys={"old": retired_host(**remains)})


def test_backup_is_stopped_before_the_primary_restarts_and_keeps_its_key_if_the_change_is_undone():
    groups, old = {"slurm_controller": ["head", "old"], "slurm_retired": ["old"]}, retired_host(running=["slurmctld"])
    plan, head = plan_of(groups, surveys={"old": old}), surveyed()
    assert plan_of(groups, limit=["head"]).left_out.controllers == ["old"]

    def taken(run):
        return [line for line in run.outline() if line.startswith("old") or line == "head: stop"]

    hosts, review = {"head": head, "old": old}, Review(True, "restart all daemons", "", "")
    assert taken(FakeRun({"review": review}).change(plan, hosts)) == [
        "old: stop slurmctld",
        "head: stop",
        "old: clear_host",
    ]
    undone = FakeRun({"review": review, "activate": Outcome("it failed", goes_back=True)})
    with pytest.raises(ClusterError, match="it failed"):
        undone.change(plan, hosts)
    assert taken(undone) == ["old: stop slurmctld", "head: stop", "old: start slurmctld"]
