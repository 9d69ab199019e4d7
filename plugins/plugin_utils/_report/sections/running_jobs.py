"""Jobs that have started, including the long-running jobs."""

import math
from collections.abc import Iterator
from typing import Literal

from .. import words
from ..lookups import count_long_running_jobs, count_omitted
from ..schema.document import ClusterReport, Finding
from ..schema.facts import RunningJob
from ..section import Section, Sheet, finding
from ..table import Column, Table

_CSV_COLUMNS = (
    *("id", "name", "user", "account", "partition", "qos", "hostlist", "nodes", "cpus", "memory_mb", "gpus"),
    *("start_time", "elapsed_seconds", "time_limit_seconds", "command", "work_dir", "output_file"),
)


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    slurm = cluster["slurm"]
    if slurm and (long := count_long_running_jobs(slurm)):
        title = f"{words.count(long, 'job')} running for over {slurm['long_running_days']:g} days"
        longest = (
            f"The longest is {job['id']} of {job['user']}, at {words.duration(job['elapsed_seconds'])}."
            for job in slurm["long_running_jobs"][:1]
        )
        yield finding("info", title, "".join(longest), "long")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    """Each job appears in only one table."""
    slurm = cluster["slurm"]
    if not slurm:
        return
    columns: list[Column[RunningJob]] = [
        Column("Job", "job", "id"),
        Column("Name", "long", "name", opens=True),
        Column("QOS", "qos", "qos", folded=True),
        Column("Command", "long", "command", folded=True),
        Column("Folder", "long", "work_dir", folded=True),
        Column("Output", "long", "output_file", folded=True),
        Column("User", "user", "user"),
        Column("Account", "account", "account"),
        Column("Partition", "partition", "partition"),
        Column("On", "node", "hostlist"),
        Column("Nodes", "count", "nodes"),
        Column("CPUs", "count", "cpus"),
        Column("GPUs", "count", "gpus"),
        Column("Elapsed", "duration", "elapsed_seconds"),
        Column("Time limit", "duration", lambda job: job["time_limit_seconds"] or math.inf),
    ]
    long, running = slurm["long_running_jobs"], slurm["running_jobs"]
    title = f"Jobs running for over {slurm['long_running_days']:g} days"
    omitted = count_omitted(slurm, "long_running_jobs", len(long))
    yield Table("long", title, columns, long, omitted=omitted, in_terminal=True)
    # Jobs are sorted longest first, so `running` begins with the jobs in `long`.
    omitted = count_omitted(slurm, "running_jobs", len(running)) - omitted
    title = "Other running jobs" if long else "Running jobs"
    yield Table("running", title, columns, running[len(long) :], omitted=omitted)
    columns = [*columns, Column("State", "text", lambda job: words.state(job["state"].lower()))]
    suspended = slurm.get("suspended_jobs", [])
    yield Table("suspended", "Suspended jobs", columns, suspended, subtitle="they keep their memory and GPUs")
    yield Table("other_jobs", "Jobs that are starting or ending", columns, slurm.get("other_jobs", []))


def _sheet(key: Literal["running_jobs", "suspended_jobs"]) -> Sheet:
    def rows(cluster: ClusterReport) -> list[RunningJob]:
        return cluster["slurm"].get(key, []) if cluster["slurm"] else []

    return Sheet(f"{key}.csv", _CSV_COLUMNS, rows, times=["start_time"])


SECTION = Section(findings=_findings, blocks=_blocks, sheets=[_sheet("running_jobs"), _sheet("suspended_jobs")])
