import json
import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import jobs, nodes, partitions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.reading import ClusterState
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.size import shrink
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.summary import summarise
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from tests.support.captures import job_line, node_line
from tests.support.paths import FIXTURES
from tests.support.run import run_module
from tests.support.workload import REASON, RUNNING_NAMES

MARK = "@0123456789ab@"
CAPTURED = ["JobArrayID", "UserName", "State", "StartTime", "tres-alloc", "WorkDir", "STDOUT", "Name"]


def reading(node_text, job_text, partition_text="No partitions in the system"):
    parsed = nodes.parse_nodes(node_text), partitions.parse_partitions(partition_text), jobs.parse_jobs(job_text, MARK)
    return ClusterState(Settings("SLURM_VERSION = 26.05.3"), 0, *parsed, {}, [])


@pytest.fixture(scope="module", params=["22.05", "24.11", "26.05"])
def folder(request):
    return FIXTURES / "workload" / request.param


@pytest.fixture(scope="module")
def workload(folder):
    """The squeue capture has eight of the fields that are asked for, and the others are filled in."""
    records = (folder / "squeue-delimited.txt").read_text().split("@END@\n")[:-1]
    rows = [dict(zip(CAPTURED, record.split("@7f3a@"), strict=True)) for record in records]
    queue = "".join(job_line(MARK, JobID=row["JobArrayID"], **row) for row in rows)
    texts = ((folder / f"scontrol-show-{name}.txt").read_text() for name in ("nodes", "partitions"))
    return reading(next(texts), queue, next(texts))


def test_the_workload_on_each_release(workload):
    slurm = summarise(workload, 3, 200)
    assert (slurm["nodes"]["total"], slurm["nodes"]["percent_by_state"]) == (4, {"drained": 25, "mixed": 75})
    assert [(node["name"], node["reason"], node["user"]) for node in slurm["nodes"]["problems"]] == [
        ("c02", REASON, "root")
    ]
    assert (slurm["gpus"]["total"], slurm["gpus"]["allocated"]) == (6, 5)
    assert {name: use["allocated"] for name, use in slurm["gpus"]["by_type"].items()} == {"a100": 4, "h100": 1}
    assert [(user["name"], user["gpus"]) for user in slurm["users"]] == [("daemon", 3), ("bin", 2)]
    assert slurm["queue"]["by_state"] == {"PENDING": 103, "RUNNING": 4}
    assert [job["name"] for job in slurm["running_jobs"]] == RUNNING_NAMES
    assert slurm["running_jobs"][0]["output_file"] == "/cluster/work/my runs/slurm-6.out"


def test_node_in_two_partitions_counts_once(workload):
    slurm = summarise(workload, 3, 200)
    assert [(part["name"], part["nodes"]["total"], part["memory_mb"]) for part in slurm["partitions"]] == [
        ("all", 4, 64000),
        ("gpu", 2, 32000),
    ]
    assert sum(slurm["nodes"]["by_state"].values()) == 4


def test_jobs_gpus_from_scontrol_on_each_release(folder, workload):
    text = re.sub(r" SubmitTime=\S+", f" SubmitTime=1{MARK}", (folder / "scontrol-show-jobs.txt").read_text())
    assert jobs.parse_job_gpus(text, MARK, workload.jobs) == {"6": 3, "7": 1, "8": 1, "9": 0}


def test_capped_lists_keep_the_longest_jobs_and_say_so():
    queue = "".join(job_line(MARK, JobArrayID=day, JobID=day, TimeUsed=f"{day}-00:00:00") for day in range(1, 8))
    slurm = summarise(reading("".join(node_line(f"n{n}") for n in range(1001)), queue), 3, 2)
    assert [job["id"] for job in slurm["long_running_jobs"]] == ["7", "6"]
    assert slurm["truncated"] == {"running_jobs": 7, "long_running_jobs": 4, "nodes.idle": 1001}
    assert (len(slurm["nodes"]["idle"]), slurm["nodes"]["groups"][0]["hostlist"]) == (1000, "n[0-1000]")


def test_long_texts_are_cut_by_size_and_the_counts_stay():
    down = "".join(node_line(f"n{n}-ib", state="DOWN", tail=f" Reason={'é' * 500}") for n in range(300))
    queue = "".join(job_line(MARK, JobArrayID=n, JobID=n, Name="x" * 1000) for n in range(200))
    slurm = summarise(reading(down, queue), 3, 200)
    shrink(slurm, 100_000)
    assert 25_000 < len(json.dumps(slurm)) <= 100_000
    assert slurm["truncated"] == {"running_jobs": 200, "nodes.problems": 300}
    assert (slurm["nodes"]["by_state"], slurm["queue"]["total"]) == ({"down": 300}, 200)


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        (None, {}, "The command scontrol is not in"),
        ("exec /bin/sleep 60", {"timeout": 1}, "gave no answer in 1 seconds"),
        ("echo Welcome", {}, "printed no SLURM_VERSION"),
        (None, {"max_jobs": -1}, "max_jobs is -1"),
        (None, {"dest": "/no/such/folder/facts.json"}, "does not exist"),
    ],
)
def test_failures_name_their_cause(tmp_path, script, options, cause):
    if script:
        (tmp_path / "scontrol").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "scontrol").chmod(0o755)
    assert cause in run_module("slurm_facts", succeeds=False, env={"PATH": str(tmp_path)}, **options)["msg"]
