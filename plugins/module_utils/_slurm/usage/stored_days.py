"""Keeps the stored days in step with slurmdbd, while querying each day only once.

A day's body has the figures of the runs that had ended when the day was read. `DayHead` describes its head.
"""

import datetime
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from .collector import Query, Span
from .ledger import saved_seconds
from .live import Job, Live, flattened
from .period import ONE_DAY, Period
from .records import Allocation, JobRun, Record
from .rollups import DayRollup, Rollups
from .sacct import RunKey
from .store import JsonObject, Store, checksum
from .summary import Summary

# The number of earlier days that are checked for purged jobs.
_DAYS_BEFORE = 31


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
    last_seen: Optional[SavedRun]  # None for a runaway job


class DayHead(NamedTuple):
    """The head of a stored day. The field names are the stored keys."""

    allocated: Optional[int]  # slurmdbd's rollup for the day; when it changes, the day is read again
    witnesses: List[PurgeMarker]
    purged: bool
    incomplete: bool
    open: Sequence[OpenRun] = ()
    figures: Sequence[str] = ()  # the keys of the body
    seconds: str = ""  # a checksum of everything that a bill depends on


class FiguresHead(NamedTuple):
    """The head of a day in a closed month. `DayHead` has these fields too."""

    figures: Sequence[str]
    seconds: str
    witnesses: List[PurgeMarker]


class _DayQuery(NamedTuple):
    day: datetime.date
    allocated: Optional[int]
    ended: Iterator[Record]
    still_open: List[Job]  # complete only after `ended` is consumed


def day_name(day: datetime.date) -> str:
    return f"day-{day}"


def figures_head(store: Store, name: str) -> FiguresHead:
    head = store.head_as(FiguresHead, name)
    return head._replace(witnesses=list(map(PurgeMarker._make, head.witnesses)))


def day_head(store: Store, day: datetime.date) -> Optional[DayHead]:
    return required_day_head(store, day) if store.head(day_name(day)) else None


def required_day_head(store: Store, day: datetime.date) -> DayHead:
    head = store.head_as(DayHead, day_name(day))
    markers, open_runs = map(PurgeMarker._make, head.witnesses), itertools.starmap(_open_run, head.open)
    return head._replace(witnesses=list(markers), open=list(open_runs))


def seconds_checksum(figures: JsonObject) -> str:
    return checksum(json.dumps(saved_seconds(figures["usage"])).encode())


class StoredDays:
    def __init__(self, store: Store, live: Live, query: Query, cluster: str, now: int) -> None:
        self._store, self._live, self._zone = store, live, query.zone
        self._query = Query([], None, (), query.low_gpu_utilization, 0, query.zone, steps=query.steps)
        self._purged_until = live.config.purged_until(now)
        self.rollups = Rollups(live.slurm, cluster)
        # For each day that is up to date, the runs that are still going.
        self._running: Dict[datetime.date, List[Job]] = {}

    def bounds(self, day: datetime.date) -> Tuple[int, int]:
        return self._zone.midnight(day), self._zone.midnight(day + ONE_DAY)

    def update(self, days: Iterable[datetime.date], reread: bool = False) -> None:
        days = sorted(set(days) - self._running.keys())
        heads = {day: day_head(self._store, day) for day in days}
        stored = [DayRollup(*self.bounds(day), head.allocated) for day, head in heads.items() if head]
        changed = self.rollups.changed(stored)
        figures = set(Summary(self._query).figures())
        outdated = [
            day
            for day, head in heads.items()
            if not head or reread or self.bounds(day)[0] in changed or not (head.purged or figures <= set(head.figures))
        ]
        # slurmdbd prepares the next day while this day is summed. It still handles only one query at a time.
        with ThreadPoolExecutor(1) as pool:
            asked = (pool.submit(self._ask, day, changed) for day in outdated)
            following = next(asked, None)
            while following:
                answer, following = following.result(), next(asked, None)
                self._read(answer, heads[answer.day])
        self._follow_open_runs([day for day in days if day not in self._running])

    def restore(self, day: datetime.date, markers: List[PurgeMarker], figures: JsonObject) -> None:
        """Restore a day whose file is lost. The day is then read again, unless Slurm has purged it."""
        self._put(day, DayHead(None, markers, purged=False, incomplete=False), figures, [], [])
        del self._running[day]

    def has_running(self, day: datetime.date) -> bool:
        return bool(self._running[day])

    def running(self, day: datetime.date) -> Dict[str, object]:
        """Return the figures of the day's runs that have not ended."""
        return self.figures(day, self._live.clipped(flattened(self._running[day]), Period(*self.bounds(day))))

    def figures(self, day: datetime.date, records: Iterable[Record], *spans: Span) -> Dict[str, object]:
        summary = Summary(self._query._replace(day=day))
        for span in spans:
            summary.load(span)
        summary.add(records)
        return summary.save()

    def is_purged(self, day: datetime.date) -> bool:
        """Slurm purges by a job's end time (in 22.05, its submit time), so the oldest jobs go first.

        If a job is gone while a job that is older by both times still exists, it was deleted by hand as a correction.
        """
        head = day_head(self._store, day)
        if not head:
            return False
        were_running = [PurgeMarker(run.job_id, run.submit, self.bounds(day)[1]) for run in head.open if run.last_seen]
        gone = self._gone(head.witnesses + were_running)
        if not gone:
            return False
        heads = (day_head(self._store, day - ONE_DAY * back) for back in range(_DAYS_BEFORE + 1))
        earlier = [marker for head in heads if head for marker in head.witnesses]
        also_gone = self._gone(earlier)
        left = [marker for marker in earlier if marker not in also_gone]
        return not all(any(other.submit <= lost.submit and other.end <= lost.end for other in left) for lost in gone)

    def _gone(self, markers: Sequence[PurgeMarker]) -> List[PurgeMarker]:
        found = self._live.look_up((marker.job_id, marker.submit) for marker in markers)
        return [marker for marker in markers if (marker.job_id, marker.submit) not in found]

    def _ask(self, day: datetime.date, known_sums: Mapping[int, int]) -> _DayQuery:
        """Start the day's query and wait for the first record. By then, sacct has received all records."""
        since, until = self.bounds(day)
        # The rollup is read first, so that a record that arrives during the query shows up as a change later.
        allocated = known_sums[since] if since in known_sums else self.rollups.allocated(since, until)
        still_open: List[Job] = []
        records = self._live.ended(Period(since, until), still_open)
        return _DayQuery(day, allocated, itertools.chain(list(itertools.islice(records, 1)), records), still_open)

    def _read(self, answer: _DayQuery, before: Optional[DayHead]) -> None:
        day, allocated, records, still_open = answer
        since, until = self.bounds(day)
        markers: List[PurgeMarker] = []
        ended = _collecting_markers(records, since, markers)
        figures = self.figures(day, self._live.clipped(ended, Period(since, until)))
        if before and self.is_purged(day):
            grew = allocated is not None and before.allocated is not None and allocated > before.allocated
            head = before._replace(allocated=allocated, purged=True, incomplete=before.incomplete or grew)
            if head != before:
                self._store.put(day_name(day), head._asdict(), self._store.body(day_name(day)))
            return
        incomplete = before.incomplete if before else since < self._purged_until
        head = DayHead(allocated, markers, purged=False, incomplete=incomplete)
        counted = self._live.without_runaways(still_open)
        self._put(day, head, figures, counted, [job for job in still_open if job.run.key in self._live.runaways])

    def _follow_open_runs(self, days: Sequence[datetime.date]) -> None:
        entries = {day: required_day_head(self._store, day).open for day in days}
        keys: Set[RunKey] = {(entry.job_id, entry.submit) for day in days for entry in entries[day]}
        found = self._live.look_up(keys)
        still_open = [found[key] for key in sorted(keys & found.keys()) if found[key].run.is_open]
        found.update((job.run.key, job) for job in self._live.without_runaways(still_open))
        for day in days:
            counted, runaways = [], []
            for job_id, submit, last_seen in entries[day]:
                job = found.get((job_id, submit))
                if job and job.run.key in self._live.runaways:
                    runaways.append(job)
                elif job:
                    counted.append(job)
                elif last_seen:
                    # A run that ended and was purged since the last update counts as it was last seen.
                    counted.append(Job(_load_run(job_id, submit, last_seen), []))
            self._running[day] = [job for job in counted if job.run.is_open]
            known_runaways = sum(not entry.last_seen for entry in entries[day])
            if len(self._running[day]) + len(runaways) < len(entries[day]) or len(runaways) != known_runaways:
                self._put(day, required_day_head(self._store, day), self._store.body(day_name(day)), counted, runaways)

    def _put(
        self, day: datetime.date, head: DayHead, figures: JsonObject, counted: List[Job], runaways: List[Job]
    ) -> None:
        """Store the day. `counted` has the runs that were open before, some of which may have ended since."""
        period = Period(*self.bounds(day))
        ended = [job for job in counted if not job.run.is_open]
        markers = list(head.witnesses)
        if ended:
            records = _collecting_markers(flattened(ended), period.since or 0, markers)
            figures = self.figures(day, self._live.clipped(records, period), Span(day, True, figures))
        self._running[day] = [job for job in counted if job.run.is_open]
        running = self._live.clipped((job.run for job in self._running[day]), period)
        entries = [OpenRun(*run.key, _save_run(run)) for run in running if isinstance(run, JobRun)]
        entries += [OpenRun(*job.run.key, None) for job in runaways]
        head = head._replace(witnesses=markers, open=entries, figures=list(figures), seconds=seconds_checksum(figures))
        self._store.put(day_name(day), head._asdict(), figures)


def _collecting_markers(records: Iterable[Record], since: int, markers: List[PurgeMarker]) -> Iterator[Record]:
    """Pass the records through. Afterwards `markers` has the run submitted first and the run that ended first."""
    first_submit, first_end = (markers[0].submit, markers[1].end) if markers else (1 << 62, 1 << 62)
    for record in records:
        if isinstance(record, JobRun) and record.start and record.end and record.end > since:
            if record.submit < first_submit:
                first_submit = record.submit
                markers[:1] = [PurgeMarker(*record.key, record.end)]
            if record.end < first_end:
                first_end = record.end
                markers[1:] = [PurgeMarker(*record.key, record.end)]
        yield record


def _save_run(run: JobRun) -> SavedRun:
    names = [run.id, run.account, run.user, run.partition, run.qos]
    # A run that began on an earlier day is saved as starting one second before this day.
    earlier = 1 if run.began_earlier else 0
    start, end = (run.start or 0) - earlier, run.end or 0
    return SavedRun(names, start, end, run.seconds + earlier, run.allocated, dict(run.columns))


def _open_run(job_id: str, submit: int, last_seen: Optional[Sequence[Any]]) -> OpenRun:
    """Convert the lists that JSON returns to records."""
    if not last_seen:
        return OpenRun(job_id, submit, None)
    names, start, end, seconds, (cpus, nodes, gpus, gpu_types, memory_mb, shares), columns = last_seen
    allocated = Allocation(cpus, nodes, gpus, tuple(map(tuple, gpu_types)), memory_mb, tuple(map(tuple, shares)))
    return OpenRun(job_id, submit, SavedRun(names, start, end, seconds, allocated, columns))


def _load_run(job_id: str, submit: int, saved: SavedRun) -> JobRun:
    (name, account, user, partition, qos), start, end, seconds, allocated, columns = saved
    run = JobRun(name, account, user, partition, qos, "RUNNING", start, end, seconds, allocated, end - start - seconds)
    return run._replace(raw_id=job_id, submit=submit, columns=columns)
