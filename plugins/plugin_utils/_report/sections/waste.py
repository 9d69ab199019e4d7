"""GPU time of jobs that did not finish, or that left their GPUs idle."""

from collections.abc import Iterator
from typing import TypedDict

from .. import words
from ..lookups import has_gpu_time, usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.usage import IdleGpuJob, Usage
from ..section import Section, finding
from ..table import Column, Table

_NOTABLE_SHARE = 0.1
_CAUSES = {"FAILED": "Failed", "TIMEOUT": "Timed out", "OUT_OF_MEMORY": "Out of memory"}


class _Cause(TypedDict):
    cause: str
    jobs: int | None
    gpu_hours: float | None


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    if usage := usage_of(cluster):
        lost = usage["waste"]["gpu_hours"] or 0
        if (share := words.share(lost, usage["totals"]["gpu_hours"])) >= _NOTABLE_SHARE:
            title = f"{words.percent(share)} of GPU time went to jobs that did not finish"
            detail = f"{words.count(lost)} GPU-hours in jobs that failed, timed out or ran out of memory."
            yield finding("info", title, detail, "waste")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    usage = usage_of(cluster)
    if usage and has_gpu_time(usage):
        yield _causes(usage)
        yield _idle_gpus(usage)


def _causes(usage: Usage) -> Table:
    low, total = usage["waste"]["low_utilization"], usage["totals"]["gpu_hours"]
    rows = [
        _Cause(cause=_CAUSES.get(state, state), jobs=lost["jobs"], gpu_hours=lost["gpu_hours"])
        for state, lost in usage["waste"]["by_state"].items()
    ]
    idle = f"GPUs under {low['threshold']}% busy" + ("" if low["known"] else ": unknown")
    rows.append(_Cause(cause=idle, jobs=low["jobs"], gpu_hours=low["gpu_hours"]))
    columns: list[Column[_Cause]] = [
        Column("Cause", "long", "cause"),
        Column("Jobs", "count", "jobs"),
        Column("GPU-hours", "hours", "gpu_hours"),
        Column("Share", "share", lambda row: row["gpu_hours"] and row["gpu_hours"] / total),
    ]
    return Table(
        "waste", "Wasted GPU time", columns, rows, subtitle=words.period(usage["period"]), note=low["reason"] or ""
    )


def _idle_gpus(usage: Usage) -> Table:
    jobs = usage["waste"]["low_utilization"]["worst"]
    columns: list[Column[IdleGpuJob]] = [
        Column("Job", "job", "id"),
        Column("User", "user", "user"),
        Column("Account", "account", "account"),
        Column("GPUs", "count", "gpus"),
        Column("GPU-hours", "hours", "gpu_hours"),
        Column("Busy", "share", lambda row: row["utilization"] / 100),
    ]
    return Table("idle_gpus", "Jobs that left their GPUs idle", columns, jobs, subtitle=words.period(usage["period"]))


SECTION = Section(findings=_findings, blocks=_blocks)
