"""Job counts by state, by user and by pending reason."""

from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._slurm.facts.reasons import understand
from .. import words
from ..lookups import count_long_running_jobs, count_omitted
from ..schema.document import ClusterReport
from ..schema.facts import Facts, Queue, UserJobs
from ..section import Headline, Metric, Section
from ..table import Column, Table


class _Reason(TypedDict):
    reason: str
    jobs: int


def _headlines(cluster: ClusterReport) -> Iterator[Headline]:
    if slurm := cluster["slurm"]:
        jobs = slurm["queue"]["by_state"]
        others = (f"{number:,} {words.state(state.lower())}" for state, number in jobs.items() if state != "RUNNING")
        yield Headline("Jobs", f"{jobs['RUNNING']:,}", "running", ", ".join(others))


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if slurm := cluster["slurm"]:
        yield _users(slurm)
        yield _pending(slurm["queue"])


def _users(slurm: Facts) -> Table:
    counts = {"Running": "jobs", "Pending": "pending", "Nodes": "nodes", "CPUs": "cpus", "GPUs": "gpus"}
    columns: list[Column[UserJobs]] = [Column("User", "user", "name")]
    columns += [Column(label, "count", key) for label, key in counts.items()]
    omitted = count_omitted(slurm, "users", len(slurm["users"]))
    return Table("users", "Users now", columns, slurm["users"], omitted=omitted, in_terminal=True)


def _pending(queue: Queue) -> Table:
    columns: list[Column[_Reason]] = [
        Column("Reason", "text", "reason"),
        Column("Meaning", "long", lambda row: understand(row["reason"]).meaning),
        Column("Jobs", "count", "jobs"),
        Column("Share", "share", lambda row: row["jobs"] / queue["by_state"]["PENDING"]),
    ]
    rows = [_Reason(reason=reason, jobs=jobs) for reason, jobs in queue["pending_by_reason"].items()]
    rows.sort(key=lambda row: -row["jobs"])
    return Table("pending", "Why jobs wait", columns, rows, in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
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


SECTION = Section(headlines=_headlines, blocks=_blocks, metrics=_metrics)
