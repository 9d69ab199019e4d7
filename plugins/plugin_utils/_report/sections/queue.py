"""The jobs counted by state, by user and by the reason that they wait for."""

from collections.abc import Iterator
from typing import TypedDict

from .. import words
from ..lookups import count_long_running_jobs, count_omitted
from ..schema import Cluster, Facts, Finding, Queue, UserJobs
from ..section import Headline, Metric, Section, finding
from ..table import Column, Table

# A job that waits for one of these waits until somebody changes the job or the cluster.
_NEVER_STARTS = (
    *("BadConstraints", "DependencyNeverSatisfied", "InvalidAccount", "InvalidQOS", "JobHoldMaxRequeue"),
    *("PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit", "launch failed requeued held"),
)
_OVER_BUDGET = ("AssocGrpBillingMinutes", "AssocGrpCPUMinutesLimit")
_MEANINGS = {
    "Resources": "next in line, waiting for room",
    "Priority": "behind other jobs",
    "Dependency": "waiting for another job",
    "DependencyNeverSatisfied": "a job that it needs has failed",
    "JobHeldUser": "held by its owner",
    "JobHeldAdmin": "held by an administrator",
    "JobArrayTaskLimit": "at the array's own limit",
    "BeginTime": "asked to start later",
    "ReqNodeNotAvail": "needs nodes that are out or reserved",
    "PartitionTimeLimit": "asks for more time than allowed",
    "PartitionDown": "its partition is down",
    **dict.fromkeys(_OVER_BUDGET, "would pass its budget"),
    "None": "not yet looked at",
}


class _Reason(TypedDict):
    reason: str
    jobs: int


def _headlines(cluster: Cluster) -> Iterator[Headline]:
    if slurm := cluster["slurm"]:
        jobs = slurm["queue"]["by_state"]
        others = (f"{number:,} {words.state(state.lower())}" for state, number in jobs.items() if state != "RUNNING")
        yield Headline("Jobs", f"{jobs['RUNNING']:,}", "running", ", ".join(others))


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    reasons = cluster["slurm"]["queue"]["pending_by_reason"] if cluster["slurm"] else {}
    if stuck := {reason: jobs for reason, jobs in reasons.items() if reason in _NEVER_STARTS}:
        detail = ", ".join(f"{reason} ({jobs:,})" for reason, jobs in stuck.items())
        yield finding("warning", f"{words.count(sum(stuck.values()), 'pending job')} cannot start", detail, "pending")
    if over := sum(jobs for reason, jobs in reasons.items() if reason in _OVER_BUDGET):
        title = f"{words.count(over, 'job')} held by a budget"
        yield finding("warning", title, "Each needs more than is left.", "pending")


def _blocks(cluster: Cluster) -> Iterator[Table]:
    if slurm := cluster["slurm"]:
        yield _users(slurm)
        yield _pending(slurm["queue"])


def _users(slurm: Facts) -> Table:
    counts = {"Running": "jobs", "Pending": "pending", "Nodes": "nodes", "CPUs": "cpus", "GPUs": "gpus"}
    columns: list[Column[UserJobs]] = [Column("User", "text", "name")]
    columns += [Column(label, "count", key) for label, key in counts.items()]
    omitted = count_omitted(slurm, "users", len(slurm["users"]))
    return Table("users", "Users now", columns, slurm["users"], omitted=omitted, in_terminal=True)


def _pending(queue: Queue) -> Table:
    columns: list[Column[_Reason]] = [
        Column("Reason", "text", "reason"),
        Column("Meaning", "long", lambda row: _MEANINGS.get(row["reason"], "")),
        Column("Jobs", "count", "jobs"),
        Column("Share", "share", lambda row: row["jobs"] / queue["by_state"]["PENDING"]),
    ]
    rows = [_Reason(reason=reason, jobs=jobs) for reason, jobs in queue["pending_by_reason"].items()]
    rows.sort(key=lambda row: -row["jobs"])
    return Table("pending", "Why jobs wait", columns, rows, in_terminal=True)


def _metrics(cluster: Cluster) -> Iterator[Metric]:
    slurm = cluster["slurm"]
    if not slurm:
        return
    samples = [({"state": state}, jobs) for state, jobs in slurm["queue"]["by_state"].items()]
    yield Metric("jobs", "Jobs by state, with each task of an array.", samples)
    samples = [({"reason": reason}, jobs) for reason, jobs in slurm["queue"]["pending_by_reason"].items()]
    yield Metric("pending_jobs", "Pending jobs by Slurm's reason.", samples)
    samples = [({}, count_long_running_jobs(slurm))]
    yield Metric("long_running_jobs", "Jobs that have run for longer than the report's threshold.", samples)
    samples = [({"user": user["name"]}, user["cpus"]) for user in slurm["users"]]
    yield Metric("user_cpus", "CPUs that a user's jobs hold.", samples)
    samples = [({"user": user["name"]}, user["gpus"]) for user in slurm["users"] if user["gpus"] is not None]
    yield Metric("user_gpus", "GPUs that a user's jobs hold.", samples)


SECTION = Section(headlines=_headlines, findings=_findings, blocks=_blocks, metrics=_metrics)
