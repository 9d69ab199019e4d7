"""Our own comparison of limits with jobs. The expected precedence is that of Slurm's "Resource Limits" guide."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.limits_on_jobs import Policy
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.database import Key, new_database
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.config import BudgetConfig, BudgetPartition
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.counters import Counters
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.job_requests import JobRequest

NOW = 1_800_000_000
# 8 CPUs on 2 nodes for 2 hours, of which 1 hour is left.
JOB = JobRequest(*[""] * len(JobRequest._fields))._replace(
    user="ann",
    account="a",
    partition="p",
    qos="normal",
    time_limit="2:00:00",
    tres="cpu=8,mem=4G,node=2",
    end_time=str(NOW + 3600),
)


def policy(enforce="associations,limits,qos", user=None, account=None, parent=None, qos=None, partition_qos=None):
    database = new_database("lab")._replace(
        associations={
            Key("root"): {"qos": "normal"},
            Key("top"): parent or {},
            Key("a"): account or {},
            Key("a", "ann"): user or {},
        },
        parents={"top": "root", "a": "top"},
        qos={"normal": qos or {}, "part": partition_qos or {}},
    )
    return Policy(
        BudgetConfig(enforce.split(","), None, [], "0", "NONE", [BudgetPartition("p", None, "part", True)]), database
    )


@pytest.mark.parametrize(
    ("limits", "obstacle"),
    [
        ({"account": {"max_wall": "02:00:00"}}, ""),
        ({"parent": {"max_wall": "01:00:00"}}, "MaxWall of the account top, 60 minutes"),
        ({"parent": {"max_wall": "01:00:00"}, "user": {"max_wall": "03:00:00"}}, ""),
        ({"parent": {"grp_tres.cpu": "4"}, "user": {"grp_tres.cpu": "16"}}, "GrpTRES=cpu=4 of the account top"),
        ({"parent": {"grp_tres.cpu": "4"}, "qos": {"grp_tres.cpu": "16"}}, ""),
        ({"qos": {"max_tres_per_job.mem": "4095"}}, "MaxTRESPerJob=mem=4095 of the QOS normal"),
        ({"qos": {"max_tres_per_job.cpu": "4"}, "partition_qos": {"max_tres_per_job.cpu": "8"}}, ""),
        (
            {
                "qos": {"max_tres_per_job.cpu": "4", "flags": "OverPartQOS"},
                "partition_qos": {"max_tres_per_job.cpu": "8"},
            },
            "MaxTRESPerJob=cpu=4 of the QOS normal",
        ),
        ({"qos": {"max_tres_per_node.cpu": "4"}}, ""),
        ({"qos": {"min_tres_per_job.gres/gpu": "1"}}, "MinTRESPerJob=gres/gpu=1 of the QOS normal"),
        ({"user": {"max_tres_mins_per_job.cpu": "959"}}, "MaxTRESMinsPerJob=cpu=959 of the user ann"),
        ({"account": {"qos": "part"}}, "the account may not use the QOS normal"),
        ({"account": {"max_jobs": "0", "grp_tres_mins.cpu": "1"}}, ""),
        ({"account": {"max_wall": "01:00:00"}, "enforce": "associations"}, ""),
    ],
)
def test_obstacle_of_a_pending_job(limits, obstacle):
    assert policy(**limits).obstacle(JOB) == obstacle


@pytest.mark.parametrize(
    ("limits", "ends"),
    [
        ({"user": {"max_tres_mins_per_job.cpu": "959"}}, True),
        ({"user": {"max_tres_mins_per_job.cpu": "960"}}, False),
        ({"account": {"grp_tres_mins.cpu": "580"}}, True),
        ({"account": {"grp_tres_mins.cpu": "581"}}, False),
        ({"account": {"grp_tres_mins.gres/gpu": "0"}}, False),
        ({"account": {"grp_wall": "00:30:00"}}, True),
        ({"account": {"max_wall": "00:30:00"}}, False),
        ({"account": {"grp_tres_mins.cpu": "1"}, "enforce": "associations,limits,safe"}, False),
    ],
)
def test_limit_that_ends_a_running_job(limits, ends):
    counters = Counters("ClusterName=lab Account=a UserName= Partition= GrpWall=N(0.00) GrpTRESMins=cpu=N(100)\n")
    assert bool(policy(**limits).ending_limits(JOB, counters, NOW)) == ends
