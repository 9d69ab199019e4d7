"""Finds running jobs that a shorter grace period ends. slurmctld checks that on a timer, so a rehearsal misses it."""

from typing import List, Mapping, Optional, Sequence

from ..conf.slurm_conf import SlurmConf, whole_number
from ..job_requests import JobRequest
from ..situation import Reservation
from .losses import named_jobs

_UNLIMITED = 1 << 32


def shortens_overtime(old: SlurmConf, new: SlurmConf) -> bool:
    return _after_reservation(new) < _after_reservation(old) or any(
        _after_time_limit(new, name) < _after_time_limit(old, name) for name in old.partitions
    )


def overtime_refusals(
    old: SlurmConf, new: SlurmConf, running: Sequence[JobRequest], reservations: Mapping[str, Reservation], now: float
) -> List[str]:
    """Only a job that is already in its grace period depends on that period."""
    past_their_limit = [
        job
        for job in running
        if job.end_time.isdecimal()
        and int(job.end_time) <= now
        and _after_time_limit(new, job.partition) < _after_time_limit(old, job.partition)
    ]
    ended = {name for name, found in reservations.items() if found.end <= now and "FLEX" not in found.flags}
    past_their_reservation = [
        job for job in running if job.reservation in ended and _after_reservation(new) < _after_reservation(old)
    ]
    findings = (
        ("OverTimeLimit", past_their_limit, "time limit"),
        ("ResvOverRun", past_their_reservation, "reservation"),
    )
    return [
        f"A lower {key} would end {named_jobs(jobs)}, whose {what} has already ended."
        for key, jobs, what in findings
        if jobs
    ]


def _after_time_limit(conf: SlurmConf, partition: str) -> int:
    own = conf.partitions[partition].keys.get("overtimelimit") if partition in conf.partitions else None
    return _minutes(own or conf.settings.get("overtimelimit"))


def _after_reservation(conf: SlurmConf) -> int:
    return _minutes(conf.settings.get("resvoverrun"))


def _minutes(value: Optional[str]) -> int:
    minutes = whole_number(value or "")
    return _UNLIMITED if minutes is None else minutes
