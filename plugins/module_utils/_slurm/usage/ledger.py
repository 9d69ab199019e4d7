"""Summing runs as they stream by. Memory follows the number of users, partitions and days, not of jobs."""

from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, Use
from .records import Run, seconds_before
from .zone import Zone

Key = Tuple[Optional[str], ...]


class Ledger:
    """Usage by partition, which prices depend on, by resource, and by `fields` of Run or `day`."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = [name for name in Run._fields if name in fields and name != "partition"]
        self._positions = [Run._fields.index(name) for name in self._fields]
        self._cells: Dict[Key, Dict[Optional[str], List[int]]] = {}

    def add(self, run: Run, seconds: int, day: Optional[str] = None) -> None:
        key = (day, run.partition, *[run[position] for position in self._positions])
        cell = self._cells.get(key)  # type: ignore[arg-type]
        if cell is None:
            cell = self._cells[key] = {None: [0, 0, 0]}  # type: ignore[index]
        jobs = 0 if run.repeat else 1
        counts = cell[None]
        counts[0] += jobs
        counts[1] += seconds * run.allocated.cpus
        counts[2] += seconds * run.allocated.nodes
        for gpu_type, gpus in run.allocated.gpu_types:
            counts = cell.setdefault(gpu_type, [0, 0, 0])
            counts[0] += jobs
            counts[1] += seconds * gpus

    def uses(self, by: Sequence[str]) -> Iterator[Tuple[Key, Use]]:
        names = ["gpu_type", "day", "partition", *self._fields]
        positions = [names.index(name) for name in by]
        for key, cell in self._cells.items():
            for gpu_type, counts in cell.items():
                values = (gpu_type, *key)
                yield tuple(values[position] or None for position in positions), Use(key[1] or "", gpu_type, *counts)

    def amounts(self, by: Sequence[str], rates: Optional[Rates]) -> Dict[Key, Amount]:
        """A job counts once in a row, though it has CPUs and maybe several types of GPU."""
        rows: Dict[Key, Amount] = {}
        for key, use in self.uses(by):
            if key not in rows:
                rows[key] = Amount(rates)
            rows[key].add(use, count_jobs=use.gpu_type is None or "gpu_type" in by)
        return rows


def add_by_day(ledgers: Sequence[Ledger], run: Run, zone: Zone) -> None:
    if run.start is None or run.end is None:
        return
    instant, counted = run.start, 0
    while True:
        day, instant = zone.day(instant)
        so_far = seconds_before(run, instant)
        for ledger in ledgers:
            ledger.add(run, so_far - counted, day)
        if instant >= run.end:
            return
        counted = so_far
