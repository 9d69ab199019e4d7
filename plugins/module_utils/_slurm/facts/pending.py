"""The pending jobs. Array tasks with the same request and the same reason are merged into one entry."""

import itertools
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..jobs import WAITING, Job, task_ranges
from .explanations import Explainer, Explanation
from .job_summary import identify_job
from .request import request_of


class PendingEntry(NamedTuple):
    jobs: List[Job]  # several for an array
    why: Explanation

    @property
    def tasks(self) -> int:
        return sum(job.tasks for job in self.jobs)


def pending_entries(jobs: Iterable[Job], explainer: Explainer) -> List[PendingEntry]:
    """Return the entries, the highest priority first."""
    groups: Dict[Tuple[str, ...], List[Job]] = {}
    for job in sorted((job for job in jobs if job.state in WAITING), key=_queue_order):
        array, is_task, _ = job.id.partition("_")
        key: Tuple[str, ...] = (job.id,)
        if is_task:
            key = (array, job.name, job.state, job.reason, job.account, job.partition, job.qos, job.tres)
            key += (job.time_limit, job.dependency, job.licenses, job.reservation, job.required_nodes)
        groups.setdefault(key, []).append(job)
    # Only the record of the array's unsplit tasks shows the throttle, such as %5.
    return [PendingEntry(same, explainer.explain(max(same, key=lambda job: "%" in job.id))) for same in groups.values()]


def describe_pending(waiting: Sequence[PendingEntry], now: int) -> List[Dict[str, object]]:
    described = []
    for jobs, why in waiting:
        job = _merge_tasks(jobs) if len(jobs) > 1 else jobs[0]
        request, submitted = request_of(job), _timestamp(job.submit)
        row: Dict[str, object] = {
            **identify_job(job),
            "tasks": job.tasks,
            "nodes": request.nodes,
            "cpus": request.cpus,
            "memory_mb": request.memory_mb,
            "gpus": request.gpus,
            "gpu_type": request.gpu_type,
            "time_limit_seconds": job.limit_seconds,
            "required_nodes": job.required_nodes or None,
            "submit_time": submitted,
            "eligible_time": _timestamp(job.eligible),
            "waited_seconds": submitted and max(0, now - submitted),
            "priority": int(job.priority),
            # Slurm gives a start time even for some jobs that a limit blocks permanently.
            "expected_start": None if why.never_starts else _timestamp(job.start),
            "reason": job.reason,
            "explanation": why.text,
            "never_starts": why.never_starts,
            "limit": why.limit and dict(why.limit._asdict()),
        }
        described.append(row)
    return described


def _queue_order(job: Job) -> Tuple[int, int, str]:
    return -int(job.priority), len(job.number), job.number


def _timestamp(text: str) -> Optional[int]:
    return (int(text) or None) if text.isdigit() else None


def _merge_tasks(jobs: Sequence[Job]) -> Job:
    """Merge array tasks into one job with the highest priority and the earliest of each time."""

    def earliest(times: Iterable[str]) -> str:
        return min(filter(_timestamp, times), key=int, default="")

    return jobs[0]._replace(
        id=_merged_id(jobs),
        submit=earliest(job.submit for job in jobs),
        eligible=earliest(job.eligible for job in jobs),
        start=earliest(job.start for job in jobs),
    )


def _merged_id(jobs: Sequence[Job]) -> str:
    parts = [job.id.partition("_")[2].strip("[]").partition("%") for job in jobs]
    tasks = sorted(task for ranges, _, _ in parts for span in task_ranges(ranges) for task in span)
    runs = ([task for _, task in run] for _, run in itertools.groupby(enumerate(tasks), lambda at: at[1] - at[0]))
    ranges = ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"{jobs[0].id.partition('_')[0]}_[{ranges}{max(sign + throttle for _, sign, throttle in parts)}]"
