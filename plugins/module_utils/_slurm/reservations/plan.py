"""Plan the reservation changes from the requests, the record and the cluster. Raise if a change is not possible."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import RefusedError
from ..._hostlist import expand, fold
from ..times import HOUR
from . import checks
from .booking import ALL, HOLDERS, Booking, Existing, items
from .cluster import QueuedJob, ReservationCluster
from .record import Entry, Record
from .request import ReservationRequest, reservation_errors
from .times import is_occurrence, length, shown
from .window import read_moments, with_times, with_valid_start

# Slurm can set these flags, but cannot remove them from an existing reservation.
_PERMANENT_FLAGS = ("OVERLAP", "REPLACE", "REPLACE_DOWN", "NO_HOLD_JOBS_AFTER_END")


class ReservationChange(NamedTuple):
    before: Optional[Booking]
    after: Optional[Booking]
    in_place: bool = False  # if false, the reservation is deleted and recreated


class ReservationPlan(NamedTuple):
    changes: Dict[str, ReservationChange]
    record: Record  # the record after the changes
    bookings: Dict[str, Booking]  # the requested reservations that will exist
    overlaps: Dict[str, List[QueuedJob]]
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


def make_plan(
    requests: Sequence[ReservationRequest], record: Record, cluster: ReservationCluster, now: int, is_list: bool
) -> ReservationPlan:
    """`is_list` is true if the requests are the complete slurm_reservations list."""
    planner = _Planner(record, cluster, now, is_list)
    named = {request.booking.name for request in requests}
    for name in sorted(record.keys() - named):
        planner.keep_or_delete(name)
    for request in requests:
        with reservation_errors(request.booking.name):
            (planner.book if request.is_present else planner.cancel)(request)
    planner.check_conflicts()
    return planner.plan


def differences(current: Booking, wanted: Booking) -> List[str]:
    # Slurm records the partition from which it picked the nodes.
    if wanted.node_count and not wanted.partition:
        current = current._replace(partition="")
    return [key for key, old, new in zip(Booking._fields, current, wanted) if old != new]


class _Planner:
    def __init__(self, record: Record, cluster: ReservationCluster, now: int, is_list: bool) -> None:
        self.plan = ReservationPlan({}, {}, {}, {}, [])
        self._record, self._cluster, self._now, self._is_list = record, cluster, now, is_list

    def keep_or_delete(self, name: str) -> None:
        """Keep or delete a recorded reservation that is not requested."""
        entry, current = self._record[name], self._current(name)
        if not (entry.is_listed and self._is_list):
            if entry.is_listed or self._is_ours(name):
                self.plan.record[name] = entry
        elif current and any(_is_untouched(current, made) for made in entry.made):
            self._delete(current, "was removed from slurm_reservations")
        elif current:
            self.plan.warnings.append(
                f'The reservation "{name}" was removed from slurm_reservations, but was changed or recreated by hand. '
                f"It stays. To delete it, run `scontrol delete ReservationName={name}`."
            )

    def cancel(self, request: ReservationRequest) -> None:
        name = request.booking.name
        current = self._current(name)
        if current and (request.force or self._is_ours(name)):
            self._delete(current, "has the state absent")
        elif current:
            self.plan.warnings.append(f"{_unmanaged_message(name)} It stays. To delete it, add `force: true`.")

    def book(self, request: ReservationRequest) -> None:
        name, now = request.booking.name, self._now
        current, known, is_ours = self._current(name), self._record.get(name), self._is_ours(name)
        is_listed = self._is_list or bool(known and known.is_listed)
        # A task re-evaluates `now` once its reservation is gone. The list does not, or each run would start a window.
        if not (self._is_list or (is_ours and current and (current.end > now or current.repeat))):
            known = None
        entry = Entry(is_listed, *read_moments(request, known, now), known.made if known else [])
        is_same = bool(known and (known.start, known.end) == (entry.start, entry.end))
        was_purged = is_same and not current and request.booking.has("PURGE_COMP") and entry.start.instant <= now
        if not request.booking.repeat and (entry.end.instant <= now or was_purged):
            is_cut_short = is_ours and current and (current.repeat or not is_same)
            self._expire(name, entry, current if is_cut_short else None)
            return
        is_moved = bool(known and known.start.instant != entry.start.instant)
        wanted = with_times(request.booking, entry, current, is_moved, now)
        if current and not (is_ours or request.force):
            self._accept_unmanaged(current, wanted)
            return
        if not current or differences(current, wanted):
            in_place = current is not None and _can_update(current, wanted, now)
            wanted = wanted if in_place else with_valid_start(wanted, now)
            self.plan.changes[name] = ReservationChange(current, wanted, in_place)
            if current and not in_place:
                why = f"must be recreated to change its {', '.join(differences(current, wanted))}"
                checks.check_is_unused(name, why, self._cluster.jobs)
        checks.check_names(wanted, self._cluster)
        self.plan.record[name] = entry._replace(made=[wanted])
        self._keep(wanted)

    def check_conflicts(self) -> None:
        after = {name: found for name, found in self._cluster.existing.items() if name not in self.plan.changes}
        made = [change.after for change in self.plan.changes.values() if change.after]
        after.update((each.name, Existing(each, fold(checks.nodes_of(each, self._cluster)), True)) for each in made)
        for booking in made:
            checks.check_no_conflict(booking.name, after)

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
            self.plan.warnings.append(checks.describe_overlap(booking, jobs))

    def _accept_unmanaged(self, current: Booking, wanted: Booking) -> None:
        """Accept a reservation that somebody else created, if it matches the request."""
        differing = differences(current, wanted)
        if differing:
            raise RefusedError(
                f"{_unmanaged_message(current.name)} It differs in its {', '.join(differing)}. "
                "Choose another name, or add `force: true` to take it over."
            )
        self._keep(current)

    def _expire(self, name: str, entry: Entry, shortened: Optional[Booking]) -> None:
        """Handle a window that is over. A reservation extended by hand is kept, because maintenance may overrun."""
        if entry.is_listed or self._is_ours(name):
            self.plan.record[name] = entry
        if shortened and shortened.end > self._now:
            self._delete(shortened, "is given an end that has passed")
        advice = "Remove it from slurm_reservations, or give it a new start." if self._is_list else "Check its times."
        self.plan.warnings.append(f'The reservation "{name}", from {shown(entry.start.instant)}, is over. {advice}')

    def _delete(self, current: Booking, why: str) -> None:
        checks.check_is_unused(current.name, why, self._cluster.jobs)
        self.plan.changes[current.name] = ReservationChange(current, None)

    def _current(self, name: str) -> Optional[Booking]:
        return self._cluster.existing[name].booking if name in self._cluster.existing else None

    def _is_ours(self, name: str) -> bool:
        current, made = self._current(name), self._record[name].made if name in self._record else []
        return current is not None and any(_has_same_start(current, each) for each in made)


def _has_same_start(current: Booking, made: Booking) -> bool:
    # An occurrence in the hour skipped by daylight saving time starts an hour late, and so do all later occurrences.
    return is_occurrence(current.start, made.start, made.repeat, slack=HOUR)


def _is_untouched(current: Booking, made: Booking) -> bool:
    """Return whether only Slurm changed the reservation, by advancing it or by dropping nodes that left the cluster."""
    return (
        _has_same_start(current, made)
        and length(current.start, current.end, made.repeat) == length(made.start, made.end, made.repeat)
        and set(differences(current, made)) <= {"start", "end", "nodes", "node_count"}
        and set(expand(current.nodes)) <= set(expand(made.nodes))
    )


def _can_update(current: Booking, wanted: Booking, now: int) -> bool:
    differing = differences(current, wanted)
    # In an update, a leading minus removes a name from the list, and an empty list is refused.
    lists = [getattr(each, key) for each in (current, wanted) for key in HOLDERS if key in differing]
    return not (
        ("start" in differing and min(current.start, wanted.start) <= now)
        or wanted.end <= now
        # 24.11 reports success for an update of MAINT, and leaves it as it was.
        or current.has("MAINT") != wanted.has("MAINT")
        or any(current.has(flag) and not wanted.has(flag) for flag in _PERMANENT_FLAGS)
        or (bool(current.nodes), bool(current.node_count)) != (bool(wanted.nodes), bool(wanted.node_count))
        or ("partition" in differing and (wanted.node_count or ALL in (current.nodes, wanted.nodes)))
        or any(name.startswith("-") for text in lists for name in items(text))
        or any(getattr(current, key) and not getattr(wanted, key) for key in HOLDERS)
    )


def _unmanaged_message(name: str) -> str:
    return f'The reservation "{name}" in Slurm was not made by hpcops.cluster, or its start was moved by hand.'


def _lines(booking: Optional[Booking]) -> str:
    values = {**booking._asdict(), "start": shown(booking.start), "end": shown(booking.end)} if booking else {}
    return "".join(f"{key}: {value}\n" for key, value in values.items() if value and key != "name")
