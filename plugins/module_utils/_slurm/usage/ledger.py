"""Summing runs as they stream by. Memory follows the number of users, partitions and days, not of jobs."""

import operator
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, Use
from .records import Run, seconds_before
from .zone import Zone

Key = Tuple[Optional[str], ...]


class Ledger:
    """Usage by partition, which prices depend on, by resource, and by `fields` of Run or `day`."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = ["partition", *(name for name in Run._fields if name in fields and name != "partition")]
        self._values_of = operator.attrgetter(*self._fields) if self._fields[1:] else None
        self._cells: Dict[Key, Dict[Optional[str], List[int]]] = {}

    def add(self, run: Run, seconds: int, day: Optional[str] = None) -> None:
        key = (day,) + self._values_of(run) if self._values_of else (day, run.partition)  # noqa: RUF005 (faster)
        cell = self._cells.get(key)
        if cell is None:
            cell = self._cells[key] = {None: [0, 0, 0]}
        jobs = 0 if run.repeat else 1
        cpus, nodes, _, gpu_types = run.allocated
        counts = cell[None]
        counts[0] += jobs
        counts[1] += seconds * cpus
        counts[2] += seconds * nodes
        for gpu_type, gpus in gpu_types:
            counts = cell.setdefault(gpu_type, [0, 0, 0])
            counts[0] += jobs
            counts[1] += seconds * gpus

    def add_by_day(self, run: Run, zone: Zone) -> None:
        start, end = run.start, run.end
        if start is None or end is None:
            return
        day, midnight = zone.day(start)
        counted = 0
        while midnight < end:
            so_far = seconds_before(run, midnight)
            self.add(run, so_far - counted, day)
            counted = so_far
            day, midnight = zone.day(midnight)
        self.add(run, run.seconds - counted, day)

    def uses(self, by: Sequence[str]) -> Iterator[Tuple[Key, Use]]:
        names = ["gpu_type", "day", *self._fields]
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
