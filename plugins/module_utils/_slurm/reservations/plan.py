"""From the requests, the record and the cluster to the changes. It raises whatever forbids one of them."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import RefusedError
from ..._hostlist import expand, fold
from . import checks
from .booking import ALL, HOLDERS, Booking, Existing, items
from .cluster import Cluster, Job
from .record import Entry, Record
from .request import Request, naming
from .times import HOUR, is_occurrence, length, shown
from .window import read_moments, startable, timed

# Slurm can set these, and cannot take them off again.
_LASTING_FLAGS = ("OVERLAP", "REPLACE", "REPLACE_DOWN", "NO_HOLD_JOBS_AFTER_END")


class Change(NamedTuple):
    before: Optional[Booking]
    after: Optional[Booking]
    in_place: bool = False  # or else it is deleted and made anew


class Plan(NamedTuple):
    changes: Dict[str, Change]
    record: Record  # as it is to be afterwards
    bookings: Dict[str, Booking]  # those that are requested, and are to exist
    overlaps: Dict[str, List[Job]]
    warnings: List[str]

    def diffs(self) -> List[Dict[str, str]]:
        return [
            {
                **dict.fromkeys(("before_header", "after_header"), f"reservation {name}"),
                "before": _lines(change.before),
                "after": _lines(change.after),
            }
            for name, change in self.changes.items()
        ]


def make_plan(requests: Sequence[Request], record: Record, cluster: Cluster, now: int, is_list: bool) -> Plan:
    """`is_list` says that the requests are all of slurm_reservations."""
    planner = _Planner(record, cluster, now, is_list)
    named = {request.booking.name for request in requests}
    for name in sorted(record.keys() - named):
        planner.leave_or_drop(name)
    for request in requests:
        with naming(request.booking.name):
            (planner.book if request.is_present else planner.cancel)(request)
    planner.check_room()
    return planner.plan


def differences(current: Booking, wanted: Booking) -> List[str]:
    # Slurm notes the partition from which it has picked the nodes.
    if wanted.node_count and not wanted.partition:
        current = current._replace(partition="")
    return [key for key, old, new in zip(Booking._fields, current, wanted) if old != new]


class _Planner:
    def __init__(self, record: Record, cluster: Cluster, now: int, is_list: bool) -> None:
        self.plan = Plan({}, {}, {}, {}, [])
        self._record, self._cluster, self._now, self._is_list = record, cluster, now, is_list

    def leave_or_drop(self, name: str) -> None:
        """For one of ours that is not requested."""
        entry, current = self._record[name], self._current(name)
        if not (entry.is_listed and self._is_list):
            if entry.is_listed or self._is_ours(name):
                self.plan.record[name] = entry
        elif current and any(_is_untouched(current, made) for made in entry.made):
            self._delete(current, "has left slurm_reservations")
        elif current:
            self.plan.warnings.append(
                f'The reservation "{name}" has left slurm_reservations, but was changed or made anew by hand. '
                f"It stays. To end it, run `scontrol delete ReservationName={name}`."
            )

    def cancel(self, request: Request) -> None:
        name = request.booking.name
        current = self._current(name)
        if current and (request.force or self._is_ours(name)):
            self._delete(current, "is to be absent")
        elif current:
            self.plan.warnings.append(f"{_by_hand(name)} It stays. To delete it, add `force: true`.")

    def book(self, request: Request) -> None:
        name, now = request.booking.name, self._now
        current, known, is_ours = self._current(name), self._record.get(name), self._is_ours(name)
        is_listed = self._is_list or bool(known and known.is_listed)
        # A task's `now` is a new one once its reservation has gone. The list's must not start a window on every run.
        if not (self._is_list or (is_ours and current and (current.end > now or current.repeat))):
            known = None
        entry = Entry(is_listed, *read_moments(request, known, now), known.made if known else [])
        is_same = bool(known and (known.start, known.end) == (entry.start, entry.end))
        was_purged = is_same and not current and request.booking.has("PURGE_COMP") and entry.start.instant <= now
        if not request.booking.repeat and (entry.end.instant <= now or was_purged):
            is_cut_short = is_ours and current and (current.repeat or not is_same)
            self._pass(name, entry, current if is_cut_short else None)
            return
        is_moved = bool(known and known.start.instant != entry.start.instant)
        wanted = timed(request.booking, entry, current, is_moved, now)
        if current and not (is_ours or request.force):
            self._leave(current, wanted)
            return
        if not current or differences(current, wanted):
            in_place = current is not None and _can_update(current, wanted, now)
            wanted = wanted if in_place else startable(wanted, now)
            self.plan.changes[name] = Change(current, wanted, in_place)
            if current and not in_place:
                why = f"must be made anew to change its {', '.join(differences(current, wanted))}"
                checks.check_is_unused(name, why, self._cluster.jobs)
        checks.check_names(wanted, self._cluster)
        self.plan.record[name] = entry._replace(made=[wanted])
        self._keep(wanted)

    def check_room(self) -> None:
        after = {name: found for name, found in self._cluster.existing.items() if name not in self.plan.changes}
        made = [change.after for change in self.plan.changes.values() if change.after]
        after.update((each.name, Existing(each, fold(checks.nodes_of(each, self._cluster)), True)) for each in made)
        for booking in made:
            checks.check_is_free(booking.name, after)

    def _keep(self, booking: Booking) -> None:
        name, change = booking.name, self.plan.changes.get(booking.name)
        nodes = checks.nodes_of(booking, self._cluster)
        if booking.node_count and (not change or change.in_place):
            nodes = set(expand(self._cluster.existing[name].held))
        jobs = checks.overlapping_jobs(booking, nodes, self._cluster.jobs)
        running = [job for job in jobs if job.state == "RUNNING"]
        if change and running and booking.nodes and not booking.has("IGNORE_JOBS"):
            raise checks.OverlapError(booking, running)
        self.plan.bookings[name], self.plan.overlaps[name] = booking, jobs
        if jobs and (change or booking.has("MAINT")):
            self.plan.warnings.append(checks.overlap_in_words(booking, jobs))

    def _leave(self, current: Booking, wanted: Booking) -> None:
        """Somebody else's will do, if it is all that was asked for."""
        differing = differences(current, wanted)
        if differing:
            raise RefusedError(
                f"{_by_hand(current.name)} It differs in its {', '.join(differing)}. "
                "Choose another name, or add `force: true` to take it over."
            )
        self._keep(current)

    def _pass(self, name: str, entry: Entry, shortened: Optional[Booking]) -> None:
        """One that was extended by hand stays, since a maintenance may be running late."""
        if entry.is_listed or self._is_ours(name):
            self.plan.record[name] = entry
        if shortened and shortened.end > self._now:
            self._delete(shortened, "is given an end that has passed")
        advice = "Take it out of slurm_reservations, or give it a new start." if self._is_list else "Check its times."
        self.plan.warnings.append(f'The reservation "{name}", from {shown(entry.start.instant)}, is over. {advice}')

    def _delete(self, current: Booking, why: str) -> None:
        checks.check_is_unused(current.name, why, self._cluster.jobs)
        self.plan.changes[current.name] = Change(current, None)

    def _current(self, name: str) -> Optional[Booking]:
        return self._cluster.existing[name].booking if name in self._cluster.existing else None

    def _is_ours(self, name: str) -> bool:
        current, made = self._current(name), self._record[name].made if name in self._record else []
        return current is not None and any(_starts_alike(current, each) for each in made)


def _starts_alike(current: Booking, made: Booking) -> bool:
    # An occurrence in the hour that the clocks skip comes an hour late, and so do all after it.
    return is_occurrence(current.start, made.start, made.repeat, slack=HOUR)


def _is_untouched(current: Booking, made: Booking) -> bool:
    """By anyone but Slurm, which moves it on and takes away the nodes that leave the cluster."""
    return (
        _starts_alike(current, made)
        and length(current.start, current.end, made.repeat) == length(made.start, made.end, made.repeat)
        and set(differences(current, made)) <= {"start", "end", "nodes", "node_count"}
        and set(expand(current.nodes)) <= set(expand(made.nodes))
    )


def _can_update(current: Booking, wanted: Booking, now: int) -> bool:
    differing = differences(current, wanted)
    # In an update, a minus takes a name off the list, and an empty list is refused.
    lists = [getattr(each, key) for each in (current, wanted) for key in HOLDERS if key in differing]
    return not (
        ("start" in differing and min(current.start, wanted.start) <= now)
        or wanted.end <= now
        # 24.11 reports success for an update of MAINT, and leaves it as it was.
        or current.has("MAINT") != wanted.has("MAINT")
        or any(current.has(flag) and not wanted.has(flag) for flag in _LASTING_FLAGS)
        or (bool(current.nodes), bool(current.node_count)) != (bool(wanted.nodes), bool(wanted.node_count))
        or ("partition" in differing and (wanted.node_count or ALL in (current.nodes, wanted.nodes)))
        or any(name.startswith("-") for text in lists for name in items(text))
        or any(getattr(current, key) and not getattr(wanted, key) for key in HOLDERS)
    )


def _by_hand(name: str) -> str:
    return f'The reservation "{name}" in Slurm was not made by hpcops.cluster, or its start was moved by hand.'


def _lines(booking: Optional[Booking]) -> str:
    values = {**booking._asdict(), "start": shown(booking.start), "end": shown(booking.end)} if booking else {}
    return "".join(f"{key}: {value}\n" for key, value in values.items() if value and key != "name")
