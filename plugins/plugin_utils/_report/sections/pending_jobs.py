"""Each pending job, and the reason why it is waiting."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._slurm.facts.reasons import understand
from .. import words
from ..lookups import count_omitted
from ..schema.document import ClusterReport, Finding
from ..schema.facts import PendingJob
from ..section import Metric, Section, Sheet, finding
from ..table import Column, Table

_LIMIT_KEYS = ("name", "set_on", "owner", "tres", "value", "used", "requested")
_NO_LIMIT = {f"limit_{key}": None for key in _LIMIT_KEYS}
_TIMES = ("submit_time", "eligible_time", "expected_start")
_CSV_COLUMNS = (
    *("id", "name", "user", "account", "partition", "qos", "state", "tasks", "nodes", "cpus", "memory_mb", "gpus"),
    *("gpu_type", "time_limit_seconds", "required_nodes", *_TIMES, "waited_seconds", "priority", "reason"),
    *("explanation", "never_starts", *_NO_LIMIT),
)


def _jobs(cluster: ClusterReport) -> list[PendingJob]:
    return cluster["slurm"].get("pending_jobs", []) if cluster["slurm"] else []


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    if never := [job for job in _jobs(cluster) if job["never_starts"]]:
        yield finding("warning", f"{_count(never, 'pending job')} cannot start", _causes(never), "never_starting")
    if over := [job for job in _jobs(cluster) if not job["never_starts"] and _is_over_budget(job["reason"])]:
        yield finding("warning", f"{_count(over, 'job')} held by a budget", _causes(over), "pending_jobs")


def _is_over_budget(reason: str) -> bool:
    limit = understand(reason).limit
    return limit is not None and limit.is_budget


def _count(jobs: Sequence[PendingJob], noun: str) -> str:
    return words.count(sum(job["tasks"] for job in jobs), noun)


def _causes(jobs: Sequence[PendingJob]) -> str:
    named = [f"Job {words.short(job['id'], 30)} ({job['user']}): {job['explanation']}" for job in jobs[:2]]
    return " ".join(named) + (f" And {len(jobs) - 2:,} more." if jobs[2:] else "")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if not cluster["slurm"]:
        return
    start: Column[PendingJob] = Column("Expected start", "moment", "expected_start")
    columns: list[Column[PendingJob]] = [
        Column("Job", "job", "id"),
        Column("Name", "long", "name", opens=True),
        Column("Slurm's reason", "long", "reason", folded=True),
        Column("Limit", "text", lambda job: job["limit"] and job["limit"]["name"], folded=True),
        Column("QOS", "qos", "qos", folded=True),
        Column("Names the nodes", "node", "required_nodes", folded=True),
        Column("User", "user", "user"),
        Column("Account", "account", "account"),
        Column("Partition", "partition", "partition"),
        Column("Asks for", "long", _request),
        Column("Waited", "duration", "waited_seconds"),
        Column("Priority", "count", "priority"),
        start,
        Column("Why", "long", "explanation"),
    ]
    jobs = _jobs(cluster)
    never = [job for job in jobs if job["never_starts"]]
    yield Table(
        "never_starting",
        "Jobs that cannot start",
        [column for column in columns if column is not start],
        never,
        subtitle="until somebody changes them or the cluster",
    )
    yield Table(
        "pending_jobs",
        "Other pending jobs" if never else "Pending jobs",
        columns,
        [job for job in jobs if not job["never_starts"]],
        subtitle="the highest priority first",
        omitted=count_omitted(cluster["slurm"], "pending_jobs", len(jobs)),
    )


def _request(job: PendingJob) -> str:
    size = job["nodes"], job["cpus"], job["memory_mb"], job["gpus"]
    return _describe_request(job["tasks"], *size, job["gpu_type"], job["time_limit_seconds"])


@functools.lru_cache(1 << 12)
def _describe_request(
    tasks: int, nodes: int, cpus: int, memory_mb: int, gpus: int | None, gpu_type: str | None, seconds: int | None
) -> str:
    gpu = f"{gpu_type} GPU" if gpu_type else "GPU"
    parts = [
        words.count(nodes, "node") if nodes > 1 else "",
        words.count(cpus, "CPU"),
        f"{gpu}s for each socket" if gpus is None else words.count(gpus, gpu) if gpus else "",
        words.memory(memory_mb) if memory_mb else "",
        words.duration(seconds) if seconds else "no time limit",
    ]
    request = ", ".join(filter(None, parts))
    return f"{tasks:,} tasks, each {request}" if tasks > 1 else request


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    if not cluster["slurm"] or "pending_jobs" not in cluster["slurm"]:
        return
    never = sum(job["tasks"] for job in _jobs(cluster) if job["never_starts"])
    yield Metric("never_starting_jobs", "Pending jobs that cannot start until something is changed.", [({}, never)])
    longest: dict[str, int] = {}
    now = cluster["slurm"]["time"]
    for job in _jobs(cluster):
        if job["eligible_time"] and not job["never_starts"]:
            for name in job["partition"].split(","):
                longest[name] = max(longest.get(name, 0), now - job["eligible_time"])
    samples = [({"partition": name}, seconds) for name, seconds in longest.items()]
    yield Metric("pending_longest_wait_seconds", "How long a partition's oldest eligible job has waited.", samples)


def _rows(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
    for job in _jobs(cluster):
        limit = {f"limit_{key}": value for key, value in job["limit"].items()} if job["limit"] else _NO_LIMIT
        yield {**job, **limit}


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    metrics=_metrics,
    sheets=[Sheet("pending_jobs.csv", _CSV_COLUMNS, _rows, times=_TIMES)],
)
