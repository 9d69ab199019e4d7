"""Applies slurm_node's plan without losing a job."""

from typing import Sequence

from ..._errors import CommandError, RefusedError
from ..client import SlurmClient
from .changes import NodeRequest, NodesPlan, plan, reasons_with, short_hostlist
from .snapshot import Snapshot, read_snapshot, read_until
from .update import set_reasons


def refuse_to_kill_jobs(now: Snapshot, planned: NodesPlan, wanted: NodeRequest, wait_seconds: int) -> None:
    busy = now.busy_among(planned.names)
    if wanted.state == "down" and busy and not (wanted.force or wait_seconds):
        raise RefusedError(
            f"Setting {short_hostlist(busy)} down would kill {_describe_jobs(now, busy)}. Nothing was changed. "
            f"Set {wanted.called['wait']} to let the jobs end first, or {wanted.called['force']} to kill them."
        )


def apply(slurm: SlurmClient, planned: NodesPlan, wanted: NodeRequest, wait_seconds: int) -> None:
    # Drain before `down` too, so that no job starts between the check and the change. The drain also keeps the node
    # out of service when ReturnToService=2 clears the DOWN state.
    set_reasons(slurm, planned.change)
    if wanted.state == "down" and planned.change:
        now = _wait_for_jobs(slurm, wanted, planned.names, wait_seconds, must_end=not wanted.force)
        # During the wait, somebody may have replaced a node's reason or added another.
        latest = {now.nodes[name]: reasons_with(now.nodes[name], wanted) for name in planned.names}
        set_reasons(slurm, {node: reasons for node, reasons in latest.items() if reasons}, down=True)
    elif wanted.state == "drained" and wait_seconds:
        _wait_for_jobs(slurm, wanted, wanted.names, wait_seconds, must_end=True)
    if planned.change or wait_seconds:
        # ReturnToService=2 clears DOWN as soon as a running slurmd registers, so verify only the drain.
        expected = wanted._replace(state="drained") if wanted.state == "down" else wanted
        missed = plan(read_snapshot(slurm), expected).names
        if missed:
            raise CommandError(
                f"{short_hostlist(missed)} should be {wanted.state} now, but Slurm shows otherwise. "
                "Something else is changing these nodes: see `sinfo -R` and slurmctld's log."
            )


def _wait_for_jobs(
    slurm: SlurmClient, wanted: NodeRequest, names: Sequence[str], seconds: int, must_end: bool
) -> Snapshot:
    now = read_until(slurm, lambda reading: not reading.busy_among(names), seconds)
    busy = now.busy_among(names)
    if busy and must_end:
        raise RefusedError(
            f"After {seconds} seconds, {short_hostlist(busy)} still had {_describe_jobs(now, busy)}. "
            "The nodes stay drained and the jobs keep running. "
            f"Run this again, or wait longer with {wanted.called['wait_timeout']}."
        )
    return now


def _describe_jobs(now: Snapshot, names: Sequence[str]) -> str:
    ids = list(dict.fromkeys(job.id for name in names for job in now.jobs.get(name, ())))
    if not ids:
        return "jobs"
    more = f" and {len(ids) - 10} more" if len(ids) > 10 else ""
    return f"job{'s' if len(ids) > 1 else ''} {', '.join(ids[:10])}{more}"
