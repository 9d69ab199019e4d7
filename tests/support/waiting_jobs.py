"""A real cluster on which each job waits for a reason of its own."""

import contextlib
import shlex

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until

ODD = '=cmd|"</script><b>x</b>  {{ 7 * 7 }}'
_SETTINGS = {
    "AccountingStorageEnforce": "safe,qos",
    "PriorityType": "priority/multifactor",
    "PriorityDecayHalfLife": 0,
    "PriorityUsageResetPeriod": "NONE",
    "Licenses": "matlab:2",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
}
_PARTITIONS = [
    "PartitionName=all Nodes=g01,c01 Default=YES MaxTime=7-00:00:00",
    "PartitionName=full Nodes=g02 MaxTime=7-00:00:00",
    "PartitionName=short Nodes=c01,g01 MaxTime=10 MaxNodes=1",
    "PartitionName=shrunk Nodes=g[01-02]",
    "PartitionName=closed Nodes=c01 State=DOWN",
    "PartitionName=picky Nodes=c01",
    "PartitionName=capped Nodes=c01",
    "PartitionName=broken Nodes=c02",
]
_DATABASE = """
add qos two_gpus MaxTRESPerUser=gres/gpu=2
add qos one_job MaxJobsPerUser=1
add qos hourly MaxWall=60
add qos memory GrpTRES=mem=1000
add qos one_each MaxJobsPerAccount=1
add account science GrpTRES=cpu=2
add account physics,biology parent=science
add account arts,poor,solo
modify account poor set GrpTRESMins=cpu=100
add user daemon account=arts,physics,poor,solo DefaultAccount=arts QOS=normal,two_gpus,one_job,hourly,memory
add user bin account=arts,biology DefaultAccount=arts Fairshare=3
modify user daemon where account=solo set MaxJobs=1
"""
# By name: sbatch's options. A name that begins with `runs` starts, and holds what a later job waits for.
_JOBS = {
    "runs-full": "-p full -c8 -t 120",
    "runs-gpus": "-q two_gpus --gres=gpu:2",
    "runs-one": "-q one_job -L matlab:2",
    "runs-science": "-A physics -c2",
    "runs-solo": "-A solo",
    "runs-memory": "-q memory --mem=800",
    "runs-capped": "-p capped",
    "runs-suspended": "",
    "throttled": "--array=1-20%1",
    "next": "-p full -c8 -t 30",
    "behind": "-p full -c8 -t 30",
    "gpu-limit": "-q two_gpus --gres=gpu:a100:1",
    "over-gpu-limit": "-q two_gpus --gres=gpu:3",
    "job-limit": "-q one_job",
    "too-long-for-qos": "-q hourly -t 120",
    "memory-limit": "-q memory --mem=300",
    "partition-qos": "-p capped",
    "department-limit": "-A physics",
    "user-limit": "-A solo",
    "budget": "-A poor -c2 -t 60",
    "too-long": "-p short -t 60",
    "too-wide": "-p short -t 5 -N2",
    "too-many-cpus": "-p shrunk -n 12 --hold",
    "too-many-gpus": "-p shrunk --gres=gpu:4 --hold",
    "closed": "-p closed",
    "drained": "-p broken -w c02",
    "license": "-L matlab:1",
    "later": "--begin=now+5hours",
    "reserved": "--reservation=course",
    "qos-denied": "-p picky --hold",
    ODD: "--hold",
}


@contextlib.contextmanager
def waiting_cluster(release):
    """Its `jobs` has each job's id by its name."""
    with SlurmCluster(release) as cluster:
        cluster.configure(_SETTINGS, lines=_PARTITIONS)
        cluster.start()
        for line in _DATABASE.strip().splitlines():
            cluster.run("sacctmgr", "-i", *line.split())
        wait_until(lambda: "MaxJobs=1(" in cluster.run("scontrol", "show", "assoc_mgr"), "the limits to arrive")
        cluster.run("scontrol", "update", "PartitionName=capped", "QOS=one_each")
        cluster.run("scontrol", "update", "NodeName=c02", "State=DRAIN", "Reason=fan")
        booking = ["ReservationName=course", "StartTime=now+30days", "Duration=120", "Nodes=c01", "Users=daemon"]
        cluster.run("scontrol", "create", *booking)
        cluster.jobs = {}
        _submit(cluster)
        yield cluster


def _submit(cluster):
    def submit(name, options):
        cluster.jobs[name] = cluster.submit("-J", name, "-t", "60", *shlex.split(options), user="daemon")
        return cluster.jobs[name]

    for name, options in _JOBS.items():
        job = submit(name, options)
        if name.startswith("runs"):
            cluster.wait_for_job(job, "RUNNING")
    jobs = cluster.jobs
    submit("depends", f"--dependency=afterok:{jobs['runs-full']}")
    submit("orphan", f"--dependency=afterok:{submit('cancelled', '--hold')}")
    cluster.run("scancel", jobs.pop("cancelled"))
    cluster.run("scontrol", "suspend", jobs["runs-suspended"])
    cluster.run("scontrol", "update", "PartitionName=picky", "AllowQos=hourly")
    cluster.run("scontrol", "update", "PartitionName=shrunk", "Nodes=g02")
    # Slurm releases them, and fails for those that no longer fit.
    cluster.attempt(
        "scontrol", "release", ",".join(jobs[name] for name in ("qos-denied", "too-many-cpus", "too-many-gpus"))
    )

    def settled():
        rows = dict(line.split(" ", 1) for line in cluster.run("squeue", "-h", "-t", "PD", "-o", "%A %r").splitlines())
        start = cluster.run("squeue", "-h", "-j", jobs["next"], "-o", "%S")
        return "None" not in rows.values() and "Never" in rows[jobs["orphan"]] and "N/A" not in start

    wait_until(settled, lambda: cluster.run("squeue", "-o", "%j %T %r"))
