"""What real Slurm cannot cheaply be brought to. tests/cluster/test_pending_jobs.py has the rest."""

import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.counters import Counters
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.reasons import understand
from tests.support.captures import node_line
from tests.support.reporting import facts, partition_line, report

COUNTERS = """\
ClusterName=lab Account=science UserName= Partition= ID=3 ParentAccount=root(1) Lft=2 GrpJobs=N(1) GrpWall=500(499.50) \
GrpTRES=cpu=N(2) GrpTRESMins=cpu=N(0),billing=1000(700) GrpTRESRunMins=cpu=N(0),billing=N(250) MaxJobs=
ClusterName=lab Account=biology UserName= Partition= ID=4 ParentAccount=science(3) Lft=3 GrpJobs=N(1) \
GrpTRESMins=cpu=N(0),billing=9000(700) GrpTRESRunMins=cpu=N(0),billing=N(250) MaxJobs=
ClusterName=lab Account=biology UserName=bin(2) Partition= ID=5 ParentAccount= Lft=4 MaxJobs=9(1) MaxTRESPN=cpu=4
ClusterName=lab Account=biology UserName=bin(2) Partition=gpu ID=6 ParentAccount= Lft=5 MaxJobs=1(1)
"""
LASTING = "PriorityDecayHalfLife = 00:00:00\nPriorityUsageResetPeriod = NONE"


def pending(*jobs, **more):
    fields = [{"State": "PENDING", "JobID": at, "JobArrayID": at, **job} for at, job in enumerate(jobs, 1)]
    return facts(job_fields=fields, counters=Counters(COUNTERS), **more)["pending_jobs"]


@pytest.mark.parametrize(
    ("reason", "limit"),
    [
        ("AssocGrpCPURunMinutesLimit", "GrpTRESRunMins"),
        ("AssocGrpMemLimit", "GrpTRES"),
        ("AssocGrpSubmitJobsLimit", "GrpSubmitJobs"),
        ("AssocMaxCpuMinutesPerJobLimit", "MaxTRESMinsPerJob"),
        ("AssocMaxSubmitJobLimit", "MaxSubmitJobs"),
        ("AssocMaxWallDurationPerJobLimit", "MaxWall"),
        ("MaxBillingRunMinsPerAccount", "MaxTRESRunMinsPerAccount"),
        ("QOSGrpMemoryMinutes", "GrpTRESMins"),
        ("QOSGrpWallLimit", "GrpWall"),
        ("QOSMaxGRESPerNode", "MaxTRESPerNode"),
        ("QOSMaxNodePerUserLimit", "MaxTRESPerUser"),
        ("QOSMaxSubmitJobPerUserLimit", "MaxSubmitJobsPerUser"),
        ("QOSMinCpuNotSatisfied", "MinTRESPerJob"),
    ],
)
def test_a_reason_names_sacctmgrs_limit_and_has_plain_words(reason, limit):
    understood = understand(reason)
    assert understood.limit.name == limit
    assert not re.search("Grp|Max|Min[A-Z]|TRES", understood.meaning)


def test_tasks_that_wait_alike_are_one_entry():
    def task(name, **more):
        return {"JobArrayID": name, "Reason": "Priority", **more}

    jobs = pending(
        task("7_[10-14:2%3]"),
        task("7_3", PriorityLong="9", StartTime="1798220000"),
        task("7_9"),
        task("7_4", Reason="JobHeldUser", PriorityLong="0"),
        task("8+0"),
    )
    assert [(job["id"], job["tasks"], job["priority"]) for job in jobs] == [
        ("7_[3,9-10,12,14%3]", 5, 9),
        ("8+0", 1, 1),
        ("7_4", 1, 0),
    ]
    assert jobs[0]["expected_start"] == 1798220000


@pytest.mark.parametrize(
    ("minutes", "settings", "never", "ending"),
    [
        ("40:00", LASTING, True, "700 are spent, and the job requests 400."),
        ("40:00", "PriorityDecayHalfLife = 7-00:00:00", False, "the job requests 400."),
        ("40:00", LASTING.replace("NONE", "MONTHLY"), False, "the job requests 400."),
        ("10:00", LASTING, False, "the job requests 100. Running jobs may still spend the rest."),
    ],
)
def test_a_budget_holds_a_job_for_ever_only_if_nothing_gives_money_back(minutes, settings, never, ending):
    job = {"Reason": "AssocGrpBillingMinutes", "TimeLimit": minutes, "tres-alloc": "cpu=1,node=1,billing=10"}
    (found,) = pending(job, settings=settings)
    assert (found["limit"]["owner"], found["never_starts"]) == ("science", never)
    assert found["explanation"].endswith(ending)


def test_a_branchs_report_does_not_name_the_account_above():
    job = {"State": "PENDING", "Reason": "AssocGrpWallLimit", "TimeLimit": "10:00"}
    slurm = facts(job_fields=[job, {**job, "JobArrayID": "8", "Account": "arts"}], counters=Counters(COUNTERS))
    assert "science" in slurm["pending_jobs"][0]["explanation"]
    assert not re.search(r"science|\barts", str(report(slurm, accounts=["biology"])))


@pytest.mark.parametrize(
    ("job", "value"),
    [
        ({"Reason": "AssocMaxJobsLimit", "Partition": "gpu"}, 1),
        ({"Reason": "AssocMaxCpuPerNode", "tres-alloc": "cpu=10,node=2"}, 4),
        # The limit was raised, and the scheduler has not looked at the job since.
        ({"Reason": "AssocMaxJobsLimit"}, None),
    ],
)
def test_the_limit_given_is_one_that_the_job_would_exceed(job, value):
    (found,) = pending(job)
    assert (found["limit"] and found["limit"]["value"]) == value


@pytest.mark.parametrize(
    ("asked", "gpus"),
    [
        ({"tres-per-node": "gres:gpu:a100:2"}, (4, "a100")),
        ({"tres-per-node": "gres/gpu"}, (2, None)),
        ({"tres-per-job": "gres/gpu:3"}, (3, None)),
        ({"tres-per-task": "cpu=2,gres/gpu:1g.10gb=1", "NumTasks": "6"}, (6, "1g.10gb")),
        ({"tres-per-socket": "gres/gpu:1"}, (None, None)),
        ({"tres-per-node": "gres/gpumem:5,gres/shard:2"}, (0, None)),
    ],
)
def test_gpus_come_from_the_request_where_tres_lacks_them(asked, gpus):
    (found,) = pending({"tres-alloc": "cpu=2,node=2", **asked})
    assert (found["gpus"], found["gpu_type"]) == gpus


@pytest.mark.parametrize(
    ("partition", "asked", "never"),
    [
        ("small", {"tres-per-node": "gres/gpu:h100:1"}, True),
        ("small", {"tres-alloc": "cpu=1,mem=600G,node=1"}, True),
        ("small", {"tres-alloc": "cpu=64,mem=600G,node=1", "NumTasks": "64"}, False),
        ("small", {"MinCpus": "65"}, True),
        ("small,large", {"tres-per-node": "gres/gpu:8"}, False),
        ("with_future_nodes", {"tres-per-node": "gres/gpu:8"}, False),
        ("small,large", {"Reason": "PartitionTimeLimit"}, False),
    ],
)
def test_a_job_is_too_large_only_where_that_is_certain(partition, asked, never):
    nodes = node_line("n1", gres="gpu:a100:2", partitions="small,with_future_nodes")
    nodes += node_line("n2", "DOWN", gres="gpu:h100:8", partitions="large")
    partitions = "".join(
        partition_line(name, count=1 + ("_" in name)) for name in ("small", "large", "with_future_nodes")
    )
    (found,) = pending(
        {"Reason": "Priority", "Partition": partition, **asked}, node_text=nodes, partition_text=partitions
    )
    assert found["never_starts"] is never
