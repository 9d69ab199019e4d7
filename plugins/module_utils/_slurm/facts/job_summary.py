"""Summaries of the queue, the users and the running jobs for `slurm_facts`."""

from collections import Counter
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Set

from ..._hostlist import expand
from ..jobs import WAITING, Job

_SUSPENDED = ("SUSPENDED", "STOPPED")
_RUNNING = ("RUNNING", "CONFIGURING")
# A suspended job releases its CPUs but keeps its GPUs.
_HOLDING_GPUS = (*_RUNNING, *_SUSPENDED)


class _User:
    def __init__(self, name: str) -> None:
        self.name = name
        self.jobs = self.pending = self.cpus = 0
        self.gpus: Optional[int] = 0
        self.hostlists: Set[str] = set()

    def as_dict(self) -> Dict[str, object]:
        return {
            "name": self.name,
            "jobs": self.jobs,
            "pending": self.pending,
            "nodes": len({node for hostlist in self.hostlists for node in expand(hostlist)}),
            "cpus": self.cpus,
            "gpus": self.gpus,
        }


def holding_gpus(jobs: Iterable[Job]) -> List[Job]:
    return [job for job in jobs if job.state in _HOLDING_GPUS]


def summarise_queue(jobs: Iterable[Job]) -> Dict[str, object]:
    by_state = {"PENDING": 0, "RUNNING": 0}
    reasons: Counter[str] = Counter()
    for job in jobs:
        tasks = job.tasks
        by_state[job.state] = by_state.get(job.state, 0) + tasks
        if job.state == "PENDING":
            reasons[job.reason] += tasks
    by_reason: Counter[str] = Counter()
    for reason, tasks in reasons.items():
        # ReqNodeNotAvail is followed by a list of nodes, so each job would have a different reason.
        by_reason["ReqNodeNotAvail" if reason.startswith("ReqNodeNotAvail") else reason[:200]] += tasks
    return {
        "total": sum(by_state.values()),
        "by_state": dict(sorted(by_state.items())),
        "pending_by_reason": dict(sorted(by_reason.items(), key=lambda item: (-item[1], item[0]))),
    }


def summarise_users(jobs: Iterable[Job], gpus: Mapping[str, Optional[int]]) -> List[Dict[str, object]]:
    """Return the users, the largest first.

    `gpus` gives the GPU count by job number where the TRES lacks it. An unknown count (None) makes the sum unknown.
    """
    users: Dict[str, _User] = {}
    for job in jobs:
        user = users.get(job.user)
        if user is None:
            user = users[job.user] = _User(job.user)
        if job.state == "PENDING":
            user.pending += job.tasks
        elif job.state in _HOLDING_GPUS:
            count = gpus.get(job.number, job.size.gpus)
            user.gpus = None if count is None or user.gpus is None else user.gpus + count
            if job.state in _RUNNING:
                user.jobs += 1
                user.cpus += job.size.cpus
                user.hostlists.add(job.nodes)
    ordered = sorted(users.values(), key=lambda user: (-(user.gpus or 0), -user.cpus, -user.pending, user.name))
    return [user.as_dict() for user in ordered]


def started_jobs(jobs: Iterable[Job], long_running_days: float) -> Dict[str, List[Job]]:
    """Return the lists of jobs that are not pending, each with the longest-running job first."""
    started = [job for job in jobs if job.state not in WAITING]
    started.sort(key=lambda job: (-job.elapsed_seconds, len(job.number), job.number))
    running = [job for job in started if job.state == "RUNNING"]
    return {
        "running_jobs": running,
        "long_running_jobs": [job for job in running if job.elapsed_seconds > long_running_days * 86400],
        "suspended_jobs": [job for job in started if job.state in _SUSPENDED],
        "other_jobs": [job for job in started if job.state not in ("RUNNING", *_SUSPENDED)],
    }


def identify_job(job: Job) -> Dict[str, object]:
    """Return the keys that every list of jobs begins with."""
    return {
        "id": job.id,
        "name": job.name,
        "user": job.user,
        "account": job.account or None,
        "partition": job.partition,
        "qos": job.qos or None,
        "state": job.state,
    }


def describe_jobs(jobs: Sequence[Job], gpus: Mapping[str, Optional[int]]) -> List[Dict[str, object]]:
    described = []
    for job in jobs:
        size = job.size
        row = {
            **identify_job(job),
            "hostlist": job.nodes,
            "nodes": size.nodes,
            "cpus": size.cpus,
            "memory_mb": size.memory_mb,
            "gpus": gpus.get(job.number, size.gpus),
            "start_time": job.start_time,
            "elapsed_seconds": job.elapsed_seconds,
            "time_limit_seconds": job.limit_seconds,
            "command": job.command or None,
            "work_dir": job.work_dir,
            "output_file": job.output_file,
        }
        described.append(row)
    return described
