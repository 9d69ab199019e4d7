import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import parse_nodes
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.partitions import parse_partitions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.records import JobRun, allocation
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.verify.cases import choose_partition, plan_cases
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.verify.jobs import SubmittedJob
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.verify.verdict import AccountingRecord, judge
from tests.support.paths import FIXTURES

NODES = {node.name: node for node in parse_nodes((FIXTURES / "workload/24.11/scontrol-show-nodes.txt").read_text())}
PARTITIONS = parse_partitions((FIXTURES / "workload/24.11/scontrol-show-partitions.txt").read_text())
CASES = {case.name: case for case in plan_cases(list(NODES.values()))}


def verdict(name, *, state="COMPLETED", controller=4, allocated=4, requested=4, steps=None, recorded=True):
    job = SubmittedJob("1", state, "None", "g01", ("g01", "g02"), 2, controller)
    run = JobRun("1", "", "", "", "", state, 1, 2, 1, allocation(f"cpu=2,gres/gpu={allocated}"), 0, requested)
    found = judge(CASES[name], job, AccountingRecord(run, steps or {"batch": 2, "0": 4}) if recorded else None, NODES)
    return found.result, found.detail


def test_one_gpu_runs_all_but_the_smaller_step():
    cases = plan_cases([NODES["g01"]._replace(gres="gpu:1")])
    assert [case.name for case in cases if case.skip_reason] == ["--gpus-per-task, smaller step"]
    assert {(case.nodes, case.gpus_per_node) for case in cases} == {(1, 1)}


def test_drained_gpu_nodes_do_not_turn_the_test_into_a_cpu_job():
    cases = plan_cases([NODES["c01"], NODES["g01"]._replace(flags=frozenset(["DRAIN"]))])
    assert [case.skip_reason for case in cases] == ["Every GPU node is down or drained."] * 9


def test_partition_with_gpus_is_preferred_to_a_default_without():
    nodes = [node._replace(partitions=("gpu" if node.gpus else "all",)) for node in NODES.values()]
    assert choose_partition(PARTITIONS, nodes, None) == "gpu"


@pytest.mark.parametrize(
    ("facts", "detail"),
    [
        ({"controller": 3}, "The controller's allocation has 3, not 4."),
        ({"allocated": 8}, "The job's recorded allocation has 8, not 4."),
        ({"requested": 8}, "The job's recorded request has 8, not 4."),
        ({"steps": {"batch": 4, "0": 4}}, "The batch step has 4, not 2."),
        ({"steps": {"batch": 2}}, "Step 0 is missing."),
        ({"recorded": False}, "sacct has no record of the job. Check slurmdbd, and sdiag's DBD queue."),
        ({"state": "FAILED"}, "The job is FAILED (None). See slurmd's log on g01."),
    ],
)
def test_each_wrong_count_is_a_mismatch(facts, detail):
    assert verdict("--gpus-per-node, srun", **facts) == ("mismatch", detail)


def test_only_slurms_own_per_socket_fault_is_known():
    name, two = "--gpus-per-socket, srun", {"controller": 2, "allocated": 2, "steps": {"batch": 1, "0": 2}}
    assert verdict(name, **two, requested=4)[0] == "known"
    assert verdict(name, **two, requested=5)[0] == "mismatch"
    assert verdict(name, **{**two, "allocated": 4}, requested=4)[0] == "mismatch"
    # Where each socket has GPUs of its own, the job may get all that it asked for.
    assert verdict(name)[0] == "passed"
