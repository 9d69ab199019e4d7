"""Summing runs as they stream by. Memory follows the number of users, partitions and days, not of jobs."""

import datetime
import operator
from fractions import Fraction
from typing import AbstractSet, Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, Seconds, Use
from .records import Run, seconds_before
from .zone import Zone, parse_day

Key = Tuple[Optional[str], ...]
# By resource, which is "" for CPUs, a type of GPU, or one of `Allocation.shares`: the jobs that began, those that were
# running already, and the seconds. CPUs go on with the seconds of nodes and of MiB.
Cell = Dict[str, List[int]]
# The values of a ledger's fields, and their cell.
Row = Tuple[Sequence[str], Cell]

USAGE_FIELDS = ("partition", "account", "user", "qos")


class PriceChange(NamedTuple):
    instant: int
    day: datetime.date


class Ledger:
    """Usage by partition and day of the price list, which prices depend on, by resource, and by `fields` of Run.

    Those that `add_by_day` and `load_day` fill have each day itself.
    """

    def __init__(self, fields: Sequence[str], changes: Sequence[PriceChange] = ()) -> None:
        self._fields = ["partition", *(name for name in Run._fields if name in fields and name != "partition")]
        self._values_of = operator.attrgetter(*self._fields) if self._fields[1:] else lambda run: (run.partition,)
        self._changes = changes
        self._days: Dict[datetime.date, Dict[Tuple[str, ...], Cell]] = {}

    def add(self, run: Run) -> None:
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

    def add_by_day(self, run: Run, zone: Zone) -> None:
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

    def save(self) -> List[Row]:
        """Of a ledger that has one day, or one price list."""
        return [row for cells in self._days.values() for row in cells.items()]

    def save_by_day(self) -> Dict[str, List[Row]]:
        return {day.isoformat(): list(cells.items()) for day, cells in self._days.items()}

    def load(self, rows: Any, day: datetime.date, is_first: bool, accounts: Optional[AbstractSet[str]]) -> None:
        """Add what `save` gave for a span that begins on `day`. Its earlier jobs are counted if no span came before."""
        listed = max((change.day for change in self._changes if change.day <= day), default=datetime.date.min)
        self._merge(listed, _of_accounts(rows, accounts), is_first)

    def load_day(self, rows: Any, day: datetime.date) -> None:
        """Add one day of what `save_by_day` gave."""
        self._merge(day, rows, is_first=True)

    def load_usage_of_day(self, rows: Any, day: datetime.date, accounts: Optional[AbstractSet[str]]) -> None:
        """Add one day's rows that have `USAGE_FIELDS`."""
        positions = [USAGE_FIELDS.index(name) for name in self._fields]
        self.load_day((([names[at] for at in positions], cell) for names, cell in _of_accounts(rows, accounts)), day)

    def uses(self, by: Sequence[str]) -> Iterator[Tuple[Key, Use]]:
        names = ["gpu_type", "day", *self._fields]
        positions = [names.index(name) for name in by]
        for day, cells in self._days.items():
            text = day.isoformat()
            for key, cell in cells.items():
                for resource, counts in cell.items():
                    gpu_type, _, parts = resource.partition("/")
                    if parts == "0":
                        continue
                    seconds: Seconds = Fraction(counts[2], int(parts)) if parts else counts[2]
                    values = (gpu_type, text, *key)
                    use = Use(
                        key[0], gpu_type or None, counts[0] + counts[1], seconds, 0 if resource else counts[3], day
                    )
                    yield tuple([values[position] or None for position in positions]), use

    def amounts(self, by: Sequence[str], rates: Optional[Rates]) -> Dict[Key, Amount]:
        """A job counts once in a row, though it has CPUs and maybe several types of GPU."""
        rows: Dict[Key, Amount] = {}
        each_type = "gpu_type" in by
        for key, use in self.uses(by):
            if key not in rows:
                rows[key] = Amount(rates)
            rows[key].add(use, each_type or use.gpu_type is None)
        return rows

    def unsized_shares(self) -> Dict[Tuple[str, str], int]:
        """The seconds of shards and MPS whose share of a GPU is not known, by partition and GRES. `uses` lacks them."""
        seconds: Dict[Tuple[str, str], int] = {}
        for names, cell in self.save():
            for resource in (resource for resource in cell if resource.endswith("/0")):
                key = names[0], resource.partition(":")[0]
                seconds[key] = seconds.get(key, 0) + cell[resource][2]
        return seconds

    def _add(self, run: Run, day: datetime.date, seconds: int, jobs: int) -> None:
        key = self._values_of(run)
        try:
            cell = self._days[day][key]
        except KeyError:
            cell = self._days.setdefault(day, {})[key] = {"": [0, 0, 0, 0, 0]}
        cpus, nodes, _, gpu_types, memory_mb, shares = run.allocated
        counts = cell[""]
        counts[run.began_earlier] += jobs
        counts[2] += seconds * cpus
        counts[3] += seconds * nodes
        counts[4] += seconds * memory_mb
        for resource, count in gpu_types + shares:
            counts = cell.setdefault(resource, [0, 0, 0])
            counts[run.began_earlier] += jobs
            counts[2] += seconds * count

    def _merge(self, day: datetime.date, rows: Any, is_first: bool) -> None:
        cells = self._days.setdefault(day, {})
        for names, saved in rows:
            key = tuple(names)
            cell = cells.get(key)
            if cell is None:
                cell = cells[key] = {}
            for resource, more in saved.items():
                counts = cell.get(resource)
                if counts is None:
                    counts = cell[resource] = [0] * len(more)
                counts[0] += more[0]
                if is_first:
                    counts[1] += more[1]
                counts[2] += more[2]
                if not resource:
                    counts[3] += more[3]
                    counts[4] += more[4]


def _of_accounts(rows: Any, accounts: Optional[AbstractSet[str]]) -> Any:
    # The account is the first field of a Run that usage is summed by, so it comes right after the partition.
    return rows if accounts is None else (row for row in rows if row[0][1] in accounts)
