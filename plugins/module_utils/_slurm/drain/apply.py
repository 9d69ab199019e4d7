"""Carrying out slurm_node's plan without losing a job."""

from typing import List, Sequence

from ..._errors import CommandError, RefusedError
from ..client import SlurmClient
from .changes import NodesPlan, Request, plan, reasons_with, short_hostlist
from .snapshot import Snapshot, read_snapshot, read_until
from .update import set_reasons


def refuse_to_kill_jobs(now: Snapshot, planned: NodesPlan, wanted: Request, wait_seconds: int) -> None:
    busy = _busy(now, planned.names)
    if wanted.state == "down" and busy and not (wanted.force or wait_seconds):
        raise RefusedError(
            f"Setting {short_hostlist(busy)} down would kill {_jobs(now, busy)}. Nothing was changed. "
            f"Set {wanted.called['wait']} to let the jobs end first, or {wanted.called['force']} to kill them."
        )


def apply(slurm: SlurmClient, planned: NodesPlan, wanted: Request, wait_seconds: int) -> None:
    # Before `down` too, so that no job starts between the check and the change. The drain also keeps a node out of
    # service when ReturnToService=2 lifts its DOWN.
    set_reasons(slurm, planned.change)
    if wanted.state == "down" and planned.change:
        now = _wait(slurm, wanted, planned.names, wait_seconds, must_end=not wanted.force)
        # Somebody may have taken a node over during the wait, or given it another reason.
        latest = {now.nodes[name]: reasons_with(now.nodes[name], wanted) for name in planned.names}
        set_reasons(slurm, {node: reasons for node, reasons in latest.items() if reasons}, down=True)
    elif wanted.state == "drained" and wait_seconds:
        _wait(slurm, wanted, wanted.names, wait_seconds, must_end=True)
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


def _wait(slurm: SlurmClient, wanted: Request, names: Sequence[str], seconds: int, must_end: bool) -> Snapshot:
    now = read_until(slurm, lambda reading: not _busy(reading, names), seconds)
    busy = _busy(now, names)
    if busy and must_end:
        raise RefusedError(
            f"After {seconds} seconds, {short_hostlist(busy)} still had {_jobs(now, busy)}. The nodes stay drained "
            f"and the jobs go on. Run this again, or wait longer with {wanted.called['wait_timeout']}."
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
