"""The heads of the store's day files.

A day's body has the figures of the runs that had ended when the day was read, and its last line lists those runs.
"""

import datetime
import itertools
import json
from typing import Any, List, Mapping, NamedTuple, Optional, Sequence

from .day_runs import Reduction, load_allocation
from .ledger import saved_seconds
from .records import Allocation, JobRun
from .store import JsonObject, Store, checksum


class PurgeMarker(NamedTuple):
    """A run that a purge would remove first. If it is gone, the stored day is more complete than slurmdbd."""

    job_id: str
    submit: int
    end: int


class SavedRun(NamedTuple):
    """An open run as it was last seen, clipped to the day. The order of the fields is the stored order."""

    names: Sequence[str]  # the id, account, user, partition and QOS
    start: int
    end: int
    seconds: int
    allocated: Allocation
    columns: Mapping[str, str]


class OpenRun(NamedTuple):
    """A run that had not ended. It is queried by id until it ends, and is then added to the day's body."""

    job_id: str
    submit: int
    last_seen: Optional[SavedRun]  # None for a run that is not counted as running, such as a runaway job

    @classmethod
    def of(cls, run: JobRun) -> "OpenRun":
        """`run` is clipped to the day. If it began earlier, it is saved as starting one second before the day."""
        earlier = 1 if run.began_earlier else 0
        start, end = (run.start or 0) - earlier, run.end or 0
        return cls(*run.key, SavedRun(run[:5], start, end, run.seconds + earlier, run.allocated, dict(run.columns)))


class DayHead(NamedTuple):
    """The head of a stored day. The field names are the stored keys."""

    allocated: Optional[int]  # slurmdbd's rollup for the day; when it changes, the day is read again
    witnesses: List[PurgeMarker]
    purged: bool  # whether the day has usage that slurmdbd no longer has
    incomplete: bool
    open: Sequence[OpenRun] = ()
    figures: Sequence[str] = ()  # the keys of the body
    seconds: str = ""  # a checksum of everything that a bill depends on
    # Version 2 added the remaining fields.
    sums: Sequence[Any] = ()  # the saved `DaySum` of the body's runs
    reductions: Sequence[Reduction] = ()

    def last_seen_runs(self, midnight: int) -> List[JobRun]:
        return [_load_run(job_id, submit, saved, midnight) for job_id, submit, saved in self.open if saved]


class FiguresHead(NamedTuple):
    """The head of a day in a closed month. `DayHead` has these fields too."""

    figures: Sequence[str]
    seconds: str
    witnesses: List[PurgeMarker]


def day_name(day: datetime.date) -> str:
    return f"day-{day}"


def figures_head(store: Store, name: str) -> FiguresHead:
    head = store.head_as(FiguresHead, name)
    return head._replace(witnesses=list(map(PurgeMarker._make, head.witnesses)))


def day_head(store: Store, day: datetime.date) -> Optional[DayHead]:
    return required_day_head(store, day) if store.head(day_name(day)) else None


def required_day_head(store: Store, day: datetime.date) -> DayHead:
    head = store.head_as(DayHead, day_name(day))
    return head._replace(
        witnesses=list(map(PurgeMarker._make, head.witnesses)),
        open=list(itertools.starmap(_open_run, head.open)),
        reductions=list(map(Reduction._make, head.reductions)),
    )


def seconds_checksum(figures: JsonObject) -> str:
    return checksum(json.dumps(saved_seconds(figures["usage"])).encode())


def _open_run(job_id: str, submit: int, last_seen: Optional[Sequence[Any]]) -> OpenRun:
    """Convert the lists that JSON returns to records."""
    if not last_seen:
        return OpenRun(job_id, submit, None)
    names, start, end, seconds, allocated, columns = last_seen
    return OpenRun(job_id, submit, SavedRun(names, start, end, seconds, load_allocation(allocated), columns))


def _load_run(job_id: str, submit: int, saved: SavedRun, midnight: int) -> JobRun:
    (name, account, user, partition, qos), start, end, seconds, allocated, columns = saved
    earlier = 1 if start < midnight else 0
    run = JobRun(name, account, user, partition, qos, "RUNNING", start + earlier, end, seconds - earlier, allocated)
    return run._replace(
        suspended=end - start - seconds,
        raw_id=job_id,
        submit=submit,
        columns=columns,
        is_open=True,
        began_earlier=bool(earlier),
    )
