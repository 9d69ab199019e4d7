"""Apply a reservation plan with scontrol, and verify the result."""

import contextlib
import time
from typing import Dict, List, Optional, Sequence, Tuple

from ..._errors import CommandError, CommandTimeoutError
from ..._hostlist import expand
from ..client import SlurmClient
from . import checks
from .booking import ALL, Booking, Existing, items
from .cluster import ReservationCluster, read_cluster, read_existing
from .plan import ReservationChange, ReservationPlan, differences, make_plan
from .record import Record, one_at_a_time, read_record, write_record
from .request import ReservationRequest
from .window import with_valid_start

_SCONTROL_KEYS = {
    "start": "StartTime",
    "end": "EndTime",
    "nodes": "Nodes",
    "node_count": "NodeCnt",
    "partition": "PartitionName",
    "users": "Users",
    "groups": "Groups",
    "accounts": "Accounts",
    "licenses": "Licenses",
}


def converge(
    slurm: SlurmClient, requests: Sequence[ReservationRequest], folder: str, is_list: bool, check_mode: bool
) -> Tuple[ReservationPlan, Dict[str, Existing]]:
    """Return the plan and the resulting reservations. `folder` contains the record file."""
    with contextlib.ExitStack() as stack:
        if not check_mode:
            stack.enter_context(one_at_a_time(folder))
        record, cluster = read_record(folder), read_cluster(slurm)
        plan = make_plan(requests, record, cluster, int(time.time()), is_list)
        if check_mode:
            return plan, cluster.existing
        _apply(slurm, plan, record, folder)
        write_record(folder, plan.record)
        existing = read_existing(slurm) if plan.changes else cluster.existing
    _add_overlaps_of_picked_nodes(plan, cluster, existing)
    return plan, existing


def _apply(slurm: SlurmClient, plan: ReservationPlan, record: Record, folder: str) -> None:
    record = dict(record)
    # Delete first, then update, then create, because each step may free nodes for the next.
    for name, change in sorted(plan.changes.items(), key=lambda item: (bool(item[1].after), not item[1].before)):
        old = record.get(name)
        if change.after:
            # Write the record first, so that a killed run cannot leave an unrecorded reservation.
            record[name] = plan.record[name]._replace(made=[*(old.made if old else ()), change.after])
            write_record(folder, record)
        try:
            _apply_change(slurm, name, change)
        except CommandError as error:
            restored = _restore(slurm, name, change)
            record.pop(name, None)
            if old:
                record[name] = old._replace(made=[restored]) if restored else old
            # After a timeout the change may have been applied, so its record entry is kept.
            if not isinstance(error, CommandTimeoutError):
                write_record(folder, record)
            raise CommandError(f'Slurm did not accept the change to the reservation "{name}". {error}') from error


def _apply_change(slurm: SlurmClient, name: str, change: ReservationChange) -> None:
    delete = ["scontrol", "delete", f"ReservationName={name}"]
    if change.before and not change.in_place:
        slurm.runner.run(delete)
    if change.after:
        before = change.before if change.in_place else None
        slurm.runner.run(["scontrol", "update" if before else "create", *_scontrol_arguments(change.after, before)])
    found = read_existing(slurm).get(name)
    if not (found and change.after):
        if found or change.after:
            raise CommandError(
                f"scontrol reported success, but the reservation {'remains' if found else 'is missing'}."
            )
        return
    # 22.05 silently reserves fewer nodes than were requested.
    wrong = [
        f"{key} is {getattr(found.booking, key) or 'empty'} and not {getattr(change.after, key) or 'empty'}"
        for key in differences(found.booking, change.after)
    ]
    if wrong:
        if not change.in_place:
            slurm.runner.run(delete)
        raise CommandError(f"scontrol reported success, but its {', '.join(wrong)}. See slurmctld's log.")


def _restore(slurm: SlurmClient, name: str, change: ReservationChange) -> Optional[Booking]:
    """Restore a reservation that was deleted in order to be recreated."""
    if not (change.before and change.after) or name in read_existing(slurm):
        return None
    restored = with_valid_start(change.before, int(time.time()))
    try:
        _apply_change(slurm, name, ReservationChange(None, restored))
    except CommandError as error:
        raise CommandError(
            f'The reservation "{name}" was deleted for recreation. Slurm refused both the new and the old one. {error}'
        ) from error
    return restored


def _scontrol_arguments(wanted: Booking, before: Optional[Booking]) -> List[str]:
    values = {**wanted._asdict(), "start": f"uts{wanted.start}", "end": f"uts{wanted.end}"}
    keys = differences(before, wanted) if before else [key for key in _SCONTROL_KEYS if values[key]]
    if "start" in keys:
        # If a reservation was given a duration, Slurm moves its end along with its start.
        keys.append("end")
    flags = [flag for flag in items(wanted.flags) if not before or flag not in items(before.flags)]
    old_flags = [flag.partition("=")[0] for flag in items(before.flags)] if before else []
    flags += [f"-{flag}" for flag in old_flags if not wanted.has(flag)]
    if "nodes" in keys and wanted.nodes == ALL and wanted.partition:
        flags.append("PART_NODES")
    words = [f"{scontrol_key}={values[key]}" for key, scontrol_key in _SCONTROL_KEYS.items() if key in keys]
    if flags:
        words.append(f"Flags={','.join(flags)}")
    return [f"ReservationName={wanted.name}", *words]


def _add_overlaps_of_picked_nodes(
    plan: ReservationPlan, cluster: ReservationCluster, existing: Dict[str, Existing]
) -> None:
    for name, change in plan.changes.items():
        if change.after and change.after.node_count:
            jobs = checks.overlapping_jobs(change.after, set(expand(existing[name].held)), cluster.jobs)
            if jobs and jobs != plan.overlaps[name]:
                plan.warnings.append(checks.describe_overlap(change.after, jobs))
            plan.overlaps[name] = jobs
