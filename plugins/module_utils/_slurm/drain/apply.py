"""Carrying out slurm_node's plan without losing a job."""

from typing import List, Sequence

from ..._errors import CommandError, RefusedError
from ..client import SlurmClient
from .changes import OWNER, NodesPlan, Request, plan, short_hostlist
from .reasons import has_foreign_reason
from .snapshot import Snapshot, read_snapshot, read_until


def refuse_to_kill_jobs(now: Snapshot, planned: NodesPlan, wanted: Request, wait_seconds: int) -> None:
    busy = _busy(now, planned.names)
    if wanted.state == "down" and busy and not (wanted.force or wait_seconds):
        raise RefusedError(
            f"Setting {short_hostlist(busy)} down would kill {_jobs(now, busy)}. Nothing was changed. "
            "Set wait to let the jobs end first, or force to kill them."
        )


def apply(slurm: SlurmClient, planned: NodesPlan, wanted: Request, wait_seconds: int) -> None:
    reason = wanted.reason or ""
    if wanted.state == "resumed":
        slurm.resume(planned.change)
    else:
        # Before `down` too, so that no job starts between the check and the change. The drain also keeps a node
        # out of service when ReturnToService=2 lifts its DOWN.
        slurm.drain(planned.names, reason)
    if wanted.state == "down" and planned.change:
        now = _wait(slurm, planned.names, wait_seconds, must_end=not wanted.force)
        # Somebody may have taken a node over during the wait.
        slurm.down([n for n in planned.names if wanted.force or not has_foreign_reason(now.nodes[n], OWNER)], reason)
    elif wanted.state == "drained" and wait_seconds:
        _wait(slurm, wanted.names, wait_seconds, must_end=True)
    if planned.change or wait_seconds:
        # ReturnToService=2 lifts DOWN as soon as a living slurmd registers, so it is the drain that must have held.
        missed = plan(
            read_snapshot(slurm), wanted._replace(state="drained") if wanted.state == "down" else wanted
        ).names
        if missed:
            raise CommandError(
                f"{short_hostlist(missed)} should be {wanted.state} now, but Slurm shows otherwise. "
                "Something else is changing these nodes: see `sinfo -R` and slurmctld's log."
            )


def _wait(slurm: SlurmClient, names: Sequence[str], seconds: int, must_end: bool) -> Snapshot:
    now = read_until(slurm, lambda reading: not _busy(reading, names), seconds)
    busy = _busy(now, names)
    if busy and must_end:
        raise RefusedError(
            f"After {seconds} seconds, {short_hostlist(busy)} still had {_jobs(now, busy)}. The nodes stay drained "
            "and the jobs go on. Run this again, or set wait with a longer wait_timeout."
        )
    return now


def _busy(now: Snapshot, names: Sequence[str]) -> List[str]:
    return [name for name in names if name in now.nodes and now.is_busy(name)]


def _jobs(now: Snapshot, names: Sequence[str]) -> str:
    ids = list(dict.fromkeys(job.id for name in names for job in now.jobs.get(name, ())))
    if not ids:
        return "jobs"
    more = f" and {len(ids) - 10} more" if len(ids) > 10 else ""
    return f"job{'s' if len(ids) > 1 else ''} {', '.join(ids[:10])}{more}"
