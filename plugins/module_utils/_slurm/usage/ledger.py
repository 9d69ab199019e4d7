"""Sums runs as they are read. Memory grows with the number of users, partitions and days, not of jobs."""

import datetime
import operator
from fractions import Fraction
from typing import AbstractSet, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._rates import Rates
from .amounts import UNKNOWN_STATE, Amount, ResourceTime
from .records import JobRun, seconds_before
from .zone import Zone, parse_day

Key = Tuple[Optional[str], ...]
# The stored form of one ledger entry: the values of the ledger's fields, and `_Counts.save` for each resource.
SavedRow = Tuple[Sequence[str], Mapping[str, Sequence[int]]]

USAGE_FIELDS = ("partition", "account", "user", "qos", "state")
# Besides the partition, these fields can change a price.
_FACTOR_FIELDS = ("account", "qos", "state")
# A resource is this name for CPUs, a GPU type, or a name from `Allocation.shares`.
_CPUS = ""


class _Counts:
    """The sums for one resource. Only the CPU resource has node, memory and billing time."""

    __slots__ = ("billing_seconds", "continued_jobs", "memory_mb_seconds", "node_seconds", "seconds", "started_jobs")

    def __init__(self) -> None:
        self.started_jobs = self.continued_jobs = self.seconds = 0
        self.node_seconds = self.memory_mb_seconds = self.billing_seconds = 0

    def save(self, resource: str) -> List[int]:
        saved = [self.started_jobs, self.continued_jobs, self.seconds]
        return saved if resource != _CPUS else [*saved, self.node_seconds, self.memory_mb_seconds, self.billing_seconds]


_Entries = Dict[Tuple[str, ...], Dict[str, _Counts]]  # by the values of the ledger's fields, then by resource


class PriceChange(NamedTuple):
    instant: int
    day: datetime.date


class Ledger:
    """Usage by `fields` of Run, by resource, and by partition and date, which together determine the price.

    The date is the first day of a price list. With `add_by_day` and `load_day`, it is the day of the usage.
    """

    def __init__(self, fields: Sequence[str], changes: Sequence[PriceChange] = ()) -> None:
        self._fields = [name for name in USAGE_FIELDS if name in fields or name == "partition"]
        attributes = ["outcome" if name == "state" else name for name in self._fields]
        self._values_of = operator.attrgetter(*attributes) if attributes[1:] else lambda run: (run.partition,)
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
        padded = (([*names, UNKNOWN_STATE], cell) for names, cell in _of_accounts(rows, accounts))
        self.load_day((([names[at] for at in positions], cell) for names, cell in padded), day)

    def resources(self) -> Iterator[Tuple[str, str, int]]:
        """Yield the partition, the resource and the seconds of each sum."""
        for entries in self._days.values():
            for key, cell in entries.items():
                yield from ((key[0], resource, counts.seconds) for resource, counts in cell.items())

    def uses(self, by: Sequence[str], states: Sequence[str] = ()) -> Iterator[Tuple[Key, ResourceTime]]:
        """With `states`, yield only the usage of jobs that ended in one of those states."""
        names = ["gpu_type", "day", *self._fields]
        positions = [names.index(name) for name in by]
        factor_values = operator.itemgetter(*(names.index(name) if name in names else -1 for name in _FACTOR_FIELDS))
        for day, cells in self._days.items():
            text = day.isoformat()
            for key, cell in cells.items():
                if states and key[-1] not in states:
                    continue
                for resource, counts in cell.items():
                    gpu_type, _, parts = resource.partition("/")
                    if parts == "0":
                        continue
                    values = (gpu_type, text, *key, "")
                    use = ResourceTime(
                        key[0],
                        gpu_type or None,
                        counts.started_jobs + counts.continued_jobs,
                        Fraction(counts.seconds, int(parts)) if parts else counts.seconds,
                        counts.node_seconds,
                        day,
                        counts.memory_mb_seconds,
                        counts.billing_seconds,
                        *factor_values(values),
                    )
                    yield tuple([values[position] or None for position in positions]), use

    def values_of(self, field: str) -> Set[str]:
        position = self._fields.index(field)
        return {key[position] for cells in self._days.values() for key in cells}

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
        cpus, nodes, _, gpu_types, memory_mb, shares, billing = run.allocated
        counts = cell[_CPUS]
        if run.began_earlier:
            counts.continued_jobs += jobs
        else:
            counts.started_jobs += jobs
        counts.seconds += seconds * cpus
        counts.node_seconds += seconds * nodes
        counts.memory_mb_seconds += seconds * memory_mb
        counts.billing_seconds += seconds * billing
        for resource, count in gpu_types + shares:
            counts = cell.get(resource) or cell.setdefault(resource, _Counts())
            if run.began_earlier:
                counts.continued_jobs += jobs
            else:
                counts.started_jobs += jobs
            counts.seconds += seconds * count

    def _merge(self, day: datetime.date, rows: Iterable[SavedRow], is_first: bool) -> None:
        entries = self._days.setdefault(day, {})
        width = len(self._fields)
        for names, saved in rows:
            key = tuple(names) if len(names) == width else (*names, UNKNOWN_STATE)
            cell = entries.get(key)
            if cell is None:
                cell = entries[key] = {}
            for resource, values in saved.items():
                counts = cell.get(resource)
                if counts is None:
                    counts = cell[resource] = _Counts()
                if resource == _CPUS:
                    started_jobs, continued_jobs, seconds, node_seconds, memory_mb_seconds, *billing = values
                    counts.billing_seconds += billing[0] if billing else 0
                    counts.node_seconds += node_seconds
                    counts.memory_mb_seconds += memory_mb_seconds
                else:
                    started_jobs, continued_jobs, seconds = values
                counts.started_jobs += started_jobs
                counts.seconds += seconds
                if is_first:
                    counts.continued_jobs += continued_jobs


def price_fields(rates: Optional[Rates]) -> Sequence[str]:
    """Return the fields, besides the partition, that a ledger needs for these prices."""
    if rates and (rates.has_price("billing_hour") or any(any(prices.factors) for prices in rates.history)):
        return _FACTOR_FIELDS
    return ()


def saved_seconds(rows: Iterable[SavedRow]) -> List[List[object]]:
    """Return only what a bill depends on, in a fixed order: the names, the resource and the seconds of each sum."""
    return sorted([*names, resource, *values[2:]] for names, cell in rows for resource, values in cell.items())


def seconds_by_user(rows: Iterable[SavedRow]) -> Dict[Tuple[str, str, str], int]:
    """Return the seconds by partition, user and resource, from a ledger whose fields are `USAGE_FIELDS`."""
    sums: Dict[Tuple[str, str, str], int] = {}
    for (partition, _, user, *_), cell in rows:
        for resource, values in cell.items():
            sums[partition, user, resource] = sums.get((partition, user, resource), 0) + values[2]
    return sums


def _saved_rows(entries: _Entries) -> List[SavedRow]:
    return [(key, {name: counts.save(name) for name, counts in cell.items()}) for key, cell in entries.items()]


def _of_accounts(rows: Iterable[SavedRow], accounts: Optional[AbstractSet[str]]) -> Iterable[SavedRow]:
    # A ledger's fields are in the order of USAGE_FIELDS, so the account is the second.
    return rows if accounts is None else ((names, cell) for names, cell in rows if names[1] in accounts)
