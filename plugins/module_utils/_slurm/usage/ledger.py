"""Sums runs as they are read. Memory grows with the number of users, partitions and days, not of jobs."""

import datetime
import operator
from fractions import Fraction
from typing import AbstractSet, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, ResourceTime, Seconds
from .records import JobRun, seconds_before
from .zone import Zone, parse_day

Key = Tuple[Optional[str], ...]
# The stored form of one ledger entry: the values of the ledger's fields, and `_Counts.save` for each resource.
SavedRow = Tuple[Sequence[str], Mapping[str, Sequence[int]]]

USAGE_FIELDS = ("partition", "account", "user", "qos")
# A resource is this name for CPUs, a GPU type, or a name from `Allocation.shares`.
_CPUS = ""


class _Counts:
    """The sums for one resource. Only the CPU resource has node and memory time."""

    __slots__ = ("continued_jobs", "memory_mb_seconds", "node_seconds", "seconds", "started_jobs")

    def __init__(self) -> None:
        self.started_jobs = self.continued_jobs = self.seconds = self.node_seconds = self.memory_mb_seconds = 0

    def save(self, resource: str) -> List[int]:
        if resource == _CPUS:
            return [self.started_jobs, self.continued_jobs, self.seconds, self.node_seconds, self.memory_mb_seconds]
        return [self.started_jobs, self.continued_jobs, self.seconds]


_Entries = Dict[Tuple[str, ...], Dict[str, _Counts]]  # by the values of the ledger's fields, then by resource


class PriceChange(NamedTuple):
    instant: int
    day: datetime.date


class Ledger:
    """Usage by `fields` of Run, by resource, and by partition and date, which together determine the price.

    The date is the first day of a price list. With `add_by_day` and `load_day`, it is the day of the usage.
    """

    def __init__(self, fields: Sequence[str], changes: Sequence[PriceChange] = ()) -> None:
        self._fields = ["partition", *(name for name in JobRun._fields if name in fields and name != "partition")]
        self._values_of = operator.attrgetter(*self._fields) if self._fields[1:] else lambda run: (run.partition,)
        self._changes = changes
        self._days: Dict[datetime.date, _Entries] = {}

    def add(self, run: JobRun) -> None:
        day, counted, jobs = datetime.date.min, 0, 0 if run.repeat else 1
        for change in self._changes:
            if change.instant > (run.start or 0):
                if change.instant >= (run.end or 0):
                    break
                so_far = seconds_before(run, change.instant)
                self._add(run, day, so_far - counted, jobs)
                counted, jobs = so_far, 0
            day = change.day
        self._add(run, day, run.seconds - counted, jobs)

    def add_by_day(self, run: JobRun, zone: Zone) -> None:
        start, end = run.start, run.end
        if start is None or end is None:
            return
        day, midnight = zone.day(start)
        counted, jobs = 0, 0 if run.repeat else 1
        while midnight < end:
            so_far = seconds_before(run, midnight)
            self._add(run, parse_day(day), so_far - counted, jobs)
            counted = so_far
            day, midnight = zone.day(midnight)
        self._add(run, parse_day(day), run.seconds - counted, jobs)

    def save(self) -> List[SavedRow]:
        """Return the rows without dates, so the ledger should cover one day or one price list."""
        return [row for entries in self._days.values() for row in _saved_rows(entries)]

    def save_by_day(self) -> Dict[str, List[SavedRow]]:
        return {day.isoformat(): _saved_rows(entries) for day, entries in self._days.items()}

    def load(
        self, rows: Iterable[SavedRow], day: datetime.date, is_first: bool, accounts: Optional[AbstractSet[str]]
    ) -> None:
        """Add the saved rows of a span that begins on `day`. Jobs that started earlier count only in the first span."""
        price_day = max((change.day for change in self._changes if change.day <= day), default=datetime.date.min)
        self._merge(price_day, _of_accounts(rows, accounts), is_first)

    def load_day(self, rows: Iterable[SavedRow], day: datetime.date) -> None:
        """Add one day of the result of `save_by_day`."""
        self._merge(day, rows, is_first=True)

    def load_usage_of_day(
        self, rows: Iterable[SavedRow], day: datetime.date, accounts: Optional[AbstractSet[str]]
    ) -> None:
        """Add one day's rows from a ledger whose fields are `USAGE_FIELDS`."""
        positions = [USAGE_FIELDS.index(name) for name in self._fields]
        self.load_day((([names[at] for at in positions], cell) for names, cell in _of_accounts(rows, accounts)), day)

    def resources(self) -> Iterator[Tuple[str, str, int]]:
        """Yield the partition, the resource and the seconds of each sum."""
        for entries in self._days.values():
            for key, cell in entries.items():
                yield from ((key[0], resource, counts.seconds) for resource, counts in cell.items())

    def uses(self, by: Sequence[str]) -> Iterator[Tuple[Key, ResourceTime]]:
        names = ["gpu_type", "day", *self._fields]
        positions = [names.index(name) for name in by]
        for day, cells in self._days.items():
            text = day.isoformat()
            for key, cell in cells.items():
                for resource, counts in cell.items():
                    gpu_type, _, parts = resource.partition("/")
                    if parts == "0":
                        continue
                    seconds: Seconds = Fraction(counts.seconds, int(parts)) if parts else counts.seconds
                    values = (gpu_type, text, *key)
                    jobs = counts.started_jobs + counts.continued_jobs
                    use = ResourceTime(key[0], gpu_type or None, jobs, seconds, counts.node_seconds, day)
                    yield tuple([values[position] or None for position in positions]), use

    def amounts(self, by: Sequence[str], rates: Optional[Rates]) -> Dict[Key, Amount]:
        """Return the totals by key. A job counts once in a row, even if it used CPUs and several GPU types."""
        rows: Dict[Key, Amount] = {}
        each_type = "gpu_type" in by
        for key, use in self.uses(by):
            if key not in rows:
                rows[key] = Amount(rates)
            rows[key].add(use, each_type or use.gpu_type is None)
        return rows

    def unsized_shares(self) -> Dict[Tuple[str, str], int]:
        """Return the seconds of shards and MPS of unknown size, by partition and GRES. `uses` leaves these out."""
        totals: Dict[Tuple[str, str], int] = {}
        for partition, resource, seconds in self.resources():
            if resource.endswith("/0"):
                key = partition, resource.partition(":")[0]
                totals[key] = totals.get(key, 0) + seconds
        return totals

    def _add(self, run: JobRun, day: datetime.date, seconds: int, jobs: int) -> None:
        key = self._values_of(run)
        try:
            cell = self._days[day][key]
        except KeyError:
            cell = self._days.setdefault(day, {})[key] = {_CPUS: _Counts()}
        cpus, nodes, _, gpu_types, memory_mb, shares = run.allocated
        counts = cell[_CPUS]
        if run.began_earlier:
            counts.continued_jobs += jobs
        else:
            counts.started_jobs += jobs
        counts.seconds += seconds * cpus
        counts.node_seconds += seconds * nodes
        counts.memory_mb_seconds += seconds * memory_mb
        for resource, count in gpu_types + shares:
            counts = cell.get(resource) or cell.setdefault(resource, _Counts())
            if run.began_earlier:
                counts.continued_jobs += jobs
            else:
                counts.started_jobs += jobs
            counts.seconds += seconds * count

    def _merge(self, day: datetime.date, rows: Iterable[SavedRow], is_first: bool) -> None:
        entries = self._days.setdefault(day, {})
        for names, saved in rows:
            key = tuple(names)
            cell = entries.get(key)
            if cell is None:
                cell = entries[key] = {}
            for resource, values in saved.items():
                counts = cell.get(resource)
                if counts is None:
                    counts = cell[resource] = _Counts()
                if resource == _CPUS:
                    started_jobs, continued_jobs, seconds, node_seconds, memory_mb_seconds = values
                    counts.node_seconds += node_seconds
                    counts.memory_mb_seconds += memory_mb_seconds
                else:
                    started_jobs, continued_jobs, seconds = values
                counts.started_jobs += started_jobs
                counts.seconds += seconds
                if is_first:
                    counts.continued_jobs += continued_jobs


def saved_seconds(rows: Iterable[SavedRow]) -> List[List[object]]:
    """Return only what a bill depends on, in a fixed order: the names, the resource and the seconds of each sum."""
    return sorted(
        [*names, resource, seconds]
        for names, cell in rows
        for resource, (_started, _continued, seconds, *_) in cell.items()
    )


def _saved_rows(entries: _Entries) -> List[SavedRow]:
    return [(key, {name: counts.save(name) for name, counts in cell.items()}) for key, cell in entries.items()]


def _of_accounts(rows: Iterable[SavedRow], accounts: Optional[AbstractSet[str]]) -> Iterable[SavedRow]:
    # A ledger's fields are the partition and then the fields of JobRun in order, so the account is the second.
    return rows if accounts is None else ((names, cell) for names, cell in rows if names[1] in accounts)
