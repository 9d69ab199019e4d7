"""Carrying out a plan with scontrol, and reading back what Slurm has made of it."""

import contextlib
import time
from typing import Dict, List, Optional, Sequence, Tuple

from ..._errors import CommandError, CommandTimeoutError
from ..._hostlist import expand
from ..client import SlurmClient
from . import checks
from .booking import ALL, Booking, Existing, items
from .cluster import Cluster, read_cluster, read_existing
from .plan import Change, Plan, differences, make_plan
from .record import Record, one_at_a_time, read_record, write_record
from .request import Request
from .window import startable

_SLURMS_KEYS = {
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
    slurm: SlurmClient, requests: Sequence[Request], folder: str, is_list: bool, check_mode: bool
) -> Tuple[Plan, Dict[str, Existing]]:
    """The plan, and the reservations that Slurm has afterwards. `folder` has the record."""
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


def _apply(slurm: SlurmClient, plan: Plan, record: Record, folder: str) -> None:
    record = dict(record)
    # Those that go may make room for those that change, and those for the new ones.
    for name, change in sorted(plan.changes.items(), key=lambda item: (bool(item[1].after), not item[1].before)):
        old = record.get(name)
        if change.after:
            # Noted first, so that a run that is killed leaves none of ours unknown.
            record[name] = plan.record[name]._replace(made=[*(old.made if old else ()), change.after])
            write_record(folder, record)
        try:
            _carry_out(slurm, name, change)
        except CommandError as error:
            restored = _bring_back(slurm, name, change)
            record.pop(name, None)
            if old:
                record[name] = old._replace(made=[restored]) if restored else old
            # After a time-out the change may have been made, and the note of it stays.
            if not isinstance(error, CommandTimeoutError):
                write_record(folder, record)
            raise CommandError(f'Slurm did not take the change of the reservation "{name}". {error}') from error


def _carry_out(slurm: SlurmClient, name: str, change: Change) -> None:
    delete = ["scontrol", "delete", f"ReservationName={name}"]
    if change.before and not change.in_place:
        slurm.runner.run(delete)
    if change.after:
        before = change.before if change.in_place else None
        slurm.runner.run(["scontrol", "update" if before else "create", *_words(change.after, before)])
    found = read_existing(slurm).get(name)
    if not (found and change.after):
        if found or change.after:
            raise CommandError(f"scontrol reported success, but it is {'still' if found else 'not'} there.")
        return
    # 22.05 takes fewer nodes than were asked for, without a word.
    wrong = [
        f"{key} is {getattr(found.booking, key) or 'empty'} and not {getattr(change.after, key) or 'empty'}"
        for key in differences(found.booking, change.after)
    ]
    if wrong:
        if not change.in_place:
            slurm.runner.run(delete)
        raise CommandError(f"scontrol reported success, but its {', '.join(wrong)}. See slurmctld's log.")


def _bring_back(slurm: SlurmClient, name: str, change: Change) -> Optional[Booking]:
    """A reservation that was deleted to be made anew."""
    if not (change.before and change.after) or name in read_existing(slurm):
        return None
    restored = startable(change.before, int(time.time()))
    try:
        _carry_out(slurm, name, Change(None, restored))
    except CommandError as error:
        raise CommandError(
            f'The reservation "{name}" was deleted to be made anew. Slurm took neither that nor the old one. {error}'
        ) from error
    return restored


def _words(wanted: Booking, before: Optional[Booking]) -> List[str]:
    values = {**wanted._asdict(), "start": f"uts{wanted.start}", "end": f"uts{wanted.end}"}
    keys = differences(before, wanted) if before else [key for key in _SLURMS_KEYS if values[key]]
    if "start" in keys:
        # Slurm moves the end along with the start of one that was given a duration.
        keys.append("end")
    flags = [flag for flag in items(wanted.flags) if not before or flag not in items(before.flags)]
    old_flags = [flag.partition("=")[0] for flag in items(before.flags)] if before else []
    flags += [f"-{flag}" for flag in old_flags if not wanted.has(flag)]
    if "nodes" in keys and wanted.nodes == ALL and wanted.partition:
        flags.append("PART_NODES")
    words = [f"{spelt}={values[key]}" for key, spelt in _SLURMS_KEYS.items() if key in keys]
    return [f"ReservationName={wanted.name}", *words, *[f"Flags={','.join(flags)}"] * bool(flags)]


def _add_overlaps_of_picked_nodes(plan: Plan, cluster: Cluster, existing: Dict[str, Existing]) -> None:
    for name, change in plan.changes.items():
        if change.after and change.after.node_count:
            jobs = checks.overlapping_jobs(change.after, set(expand(existing[name].held)), cluster.jobs)
            if jobs and jobs != plan.overlaps[name]:
                plan.warnings.append(checks.overlap_in_words(change.after, jobs))
            plan.overlaps[name] = jobs
