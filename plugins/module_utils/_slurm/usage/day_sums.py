"""The CPU time of each day, with the parts that slurmdbd's own sums count differently."""

import datetime
from typing import Any, Dict, Iterable, Iterator, List, Sequence

from ..times import HOUR
from .records import Column, JobRun, Record, seconds_before
from .zone import Zone, parse_day

COLUMNS = (Column("Eligible"), Column("ReservationId"))


class DaySum:
    """All figures are CPU-seconds."""

    def __init__(self, billed: int = 0, may_lack: int = 0, may_add: int = 0, reserved: Any = ()) -> None:
        self.billed = billed
        self.may_lack = may_lack  # billed time that slurmdbd's sum may lack
        self.may_add = may_add  # time that is not billed, and that slurmdbd's sum may have
        self.reserved: Dict[str, int] = dict(reserved)  # the billed time inside each reservation, by its id

    def add(self, run: JobRun, seconds: int) -> None:
        cpu_seconds = seconds * run.allocated.cpus
        self.billed += cpu_seconds
        # slurmdbd sums a job from the hour of its Eligible time, if it has one. For a resized job that is the resize.
        if run.is_kept or not run.columns.get("Eligible", "0").isdigit():
            self.may_lack += cpu_seconds
        if run.overlap:
            self.may_add += min(run.overlap, HOUR) * run.allocated.cpus
        reservation = run.columns.get("ReservationId")
        if reservation:
            self.reserved[reservation] = self.reserved.get(reservation, 0) + cpu_seconds
            self.may_add += run.suspended * run.allocated.cpus

    def including(self, runs: Iterable[Record]) -> "DaySum":
        """Add runs that are clipped to the day."""
        for run in runs:
            if isinstance(run, JobRun):
                self.add(run, run.seconds)
        return self

    def keep_details(self, earlier: "DaySum") -> None:
        """A run that only the store still has lacks its reservation and its resize."""
        self.may_add = max(self.may_add, earlier.may_add)
        self.reserved.update((key, max(value, self.reserved.get(key, 0))) for key, value in earlier.reserved.items())

    def save(self) -> List[object]:
        return [self.billed, self.may_lack, self.may_add, self.reserved]


class DaySums:
    """Splits runs of any length into days."""

    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self._sums: Dict[str, DaySum] = {}

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, JobRun) and record.start and record.end:
                self._add(record, record.start, record.end)
            yield record

    def of(self, days: Sequence[datetime.date]) -> Dict[datetime.date, DaySum]:
        found = {parse_day(day): one for day, one in self._sums.items()}
        return {day: found.get(day) or DaySum() for day in days}

    def _add(self, run: JobRun, start: int, end: int) -> None:
        counted, midnight = 0, start
        while midnight < end:
            day, midnight = self._zone.day(midnight)
            so_far = run.seconds if midnight >= end else seconds_before(run, midnight)
            one = self._sums.get(day) or self._sums.setdefault(day, DaySum())
            one.add(run, so_far - counted)
            if run.suspended and so_far - counted != run.seconds:
                # The suspended time is spread evenly over the days here, and exactly in slurmdbd.
                one.may_lack += run.suspended * run.allocated.cpus
                one.may_add += run.suspended * run.allocated.cpus
            counted = so_far
