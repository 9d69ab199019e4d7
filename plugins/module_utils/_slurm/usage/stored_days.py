"""Keeps the stored days in step with slurmdbd, while querying each day only once. A stored day only gains usage."""

import collections
import datetime
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import (
    AbstractSet,
    Container,
    Counter,
    Dict,
    Iterable,
    Iterator,
    List,
    Mapping,
    NamedTuple,
    Optional,
    Sequence,
    Set,
)

from .collector import Query, Span
from .day_files import DayHead, OpenRun, PurgeMarker, day_head, day_name, required_day_head, seconds_checksum
from .day_runs import Reduction, RunMerge, load_runs, run_digest, save_runs
from .day_sums import DaySum
from .ledger import seconds_by_user
from .live import Job, Live, flattened
from .period import Period
from .records import JobRun, Record
from .rollups import DayRollup, Rollups
from .sacct import RunKey
from .store import JsonObject, Store
from .summary import Summary
from .zone import parse_day


class _DayQuery(NamedTuple):
    day: datetime.date
    allocated: Optional[int]
    ended: Iterator[Record]
    still_open: List[Job]  # complete only after `ended` is consumed


class StoredDays:
    def __init__(
        self, store: Store, live: Live, query: Query, cluster: str, now: int, accepted: AbstractSet[str]
    ) -> None:
        """`accepted` has the ids of the reductions that the administrator has accepted."""
        self._store, self._live, self._zone, self._accepted = store, live, query.zone, accepted
        self._query = Query([], None, (), query.low_gpu_utilization, 0, query.zone, steps=query.steps)
        self._purged_until = live.config.purged_until(now)
        self.rollups = Rollups(live.slurm, cluster)
        # For each day that is up to date, the runs that are still going.
        self._running: Dict[datetime.date, List[Job]] = {}

    def update(self, days: Iterable[datetime.date], reread: Container[datetime.date] = ()) -> None:
        days = sorted(set(days) - self._running.keys())
        heads = {day: day_head(self._store, day) for day in days}
        stored = [DayRollup(*self._zone.bounds(day), head.allocated) for day, head in heads.items() if head]
        changed = self.rollups.changed(stored)
        found = self._open_jobs({entry[:2] for head in heads.values() if head for entry in head.open})
        figures = set(Summary(self._query).figures())

        def is_outdated(day: datetime.date, head: DayHead) -> bool:
            is_complete = self._store.has_runs(day_name(day)) and figures <= set(head.figures)
            return (
                self._zone.bounds(day)[0] in changed
                or day in reread
                or not (is_complete or head.purged)
                or any(one.id in self._accepted for one in head.reductions)
                or any(not entry.last_seen and entry[:2] not in self._live.runaways for entry in head.open)
            )

        outdated = [day for day, head in heads.items() if not head or is_outdated(day, head)]
        # slurmdbd prepares the next day while this day is summed. It still handles only one query at a time.
        with ThreadPoolExecutor(1) as pool:
            asked = (pool.submit(self._ask, day, changed) for day in outdated)
            following = next(asked, None)
            while following:
                answer, following = following.result(), next(asked, None)
                self._read(answer, heads[answer.day])
        for day in days:
            if day not in self._running:
                self._follow_open_runs(day, found)

    def differing(self, days: Sequence[datetime.date]) -> Set[datetime.date]:
        """Return those of consecutive stored days for which slurmdbd has other runs. One query covers them all."""
        digests: Counter[datetime.date] = collections.Counter()
        period = Period(self._zone.bounds(days[0])[0], self._zone.bounds(days[-1])[1])
        for run in self._live.without_details().ended(period, []):
            if isinstance(run, JobRun) and run.start and run.end and run.allocated.cpus:
                start, end = max(run.start, period.since or 0), min(run.end, period.until or 0)
                while start < end or run.start == run.end == start:
                    day, midnight = self._zone.day(start)
                    digests[parse_day(day)] += run_digest(run, start, min(end, midnight))
                    start = midnight

        def stored_digest(day: datetime.date) -> int:
            saved = self._store.runs(day_name(day))
            return sum(run_digest(run, run.start or 0, run.end or 0) for run in load_runs(saved)) if saved else 0

        # A day that is known to be purged cannot have changed if slurmdbd has none of its jobs.
        known = (day for day in days if digests[day] or not required_day_head(self._store, day).purged)
        return {day for day in known if digests[day] != stored_digest(day)}

    def restore(self, day: datetime.date, markers: List[PurgeMarker], name: str) -> None:
        """Restore a day whose file is lost from the file `name`. The next update reads the day again."""
        head = DayHead(None, markers, purged=False, incomplete=False)
        self._put(day, head, self._store.body(name), self._store.runs(name))

    def updated(self) -> List[datetime.date]:
        return sorted(self._running)

    def has_running(self, day: datetime.date) -> bool:
        return bool(self._running[day])

    def running(self, day: datetime.date) -> Iterator[Record]:
        """Yield the records of the day's runs that have not ended."""
        return self._clipped(day, flattened(self._running[day]))

    def day_sum(self, day: datetime.date) -> DaySum:
        saved = required_day_head(self._store, day).sums
        if not saved:
            seconds = seconds_by_user(self._store.body(day_name(day))["usage"])
            saved = [sum(seconds[key] for key in seconds if not key[2])] * 2
        return DaySum(*saved).including(self.running(day))

    def figures(self, day: datetime.date, records: Iterable[Record], *spans: Span) -> Dict[str, object]:
        summary = Summary(self._query._replace(day=day))
        for span in spans:
            summary.load(span)
        summary.add(records)
        return summary.save()

    def is_purged(self, day: datetime.date) -> bool:
        """Slurm purges by a job's end time (in 22.05, its submit time), so the markers go first."""
        head = day_head(self._store, day)
        keys = {marker[:2] for marker in head.witnesses} if head else set()
        return bool(keys - self._live.look_up(keys).keys())

    def _clipped(self, day: datetime.date, records: Iterable[Record]) -> Iterator[Record]:
        return self._live.clipped(records, Period(*self._zone.bounds(day)))

    def _open_jobs(self, keys: AbstractSet[RunKey]) -> Dict[RunKey, Job]:
        """Return slurmdbd's records of runs that were open, and detect the runaway jobs among them."""
        found = self._live.look_up(keys)
        still_open = [found[key] for key in sorted(keys & found.keys()) if found[key].run.is_open]
        found.update((job.run.key, job) for job in self._live.without_runaways(still_open))
        return found

    def _ask(self, day: datetime.date, known_sums: Mapping[int, int]) -> _DayQuery:
        """Start the day's query and wait for the first record. By then, sacct has received all records."""
        since, until = self._zone.bounds(day)
        # The rollup is read first, so that a record that arrives during the query shows up as a change later.
        allocated = known_sums[since] if since in known_sums else self.rollups.allocated(since, until)
        still_open: List[Job] = []
        records = self._live.ended(Period(since, until), still_open)
        return _DayQuery(day, allocated, itertools.chain(list(itertools.islice(records, 1)), records), still_open)

    def _read(self, answer: _DayQuery, before: Optional[DayHead]) -> None:
        day, name, since = answer.day, day_name(answer.day), self._zone.bounds(answer.day)[0]
        saved_runs = self._store.runs(name)
        stored = [*(load_runs(saved_runs) if saved_runs else ()), *(before.last_seen_runs(since) if before else ())]
        merge = RunMerge(stored, self._accepted)
        markers: List[PurgeMarker] = []
        entries: List[OpenRun] = []

        def records() -> Iterator[Record]:
            yield from merge.compared(self._clipped(day, _collecting_markers(answer.ended, since, markers)))
            counted = self._live.without_runaways(answer.still_open)
            yield from self._merge_open_runs(day, merge, counted, entries)
            yield from merge.missing(self._look_up)

        figures = self.figures(day, records())
        entries += [OpenRun(*job.run.key, None) for job in answer.still_open if job.run.key in self._live.runaways]
        if before and not saved_runs and self._keeps_sums(answer, before, figures):
            del self._running[day]
            return
        if before and saved_runs and merge.has_kept:
            # The list of runs cannot give waits or efficiency, so those stay as they were.
            details, earlier = Summary(self._query).detail_figures(), self._store.body(name)
            figures = {**earlier, **{key: value for key, value in figures.items() if key not in details}}
            markers = before.witnesses or markers
        incomplete = before.incomplete if before else since < self._purged_until
        head = DayHead(answer.allocated, markers, merge.has_kept, incomplete, entries, reductions=merge.reductions)
        sums = DaySum().including(merge.runs)
        if before and merge.has_kept:
            sums.keep_details(DaySum(*before.sums))
        head = head._replace(sums=sums.save())
        self._put(day, head, figures, save_runs(merge.runs, since))

    def _keeps_sums(self, answer: _DayQuery, before: DayHead, figures: JsonObject) -> bool:
        """A day of the first format has no list of runs, so it is kept entirely if any user now has less usage."""
        day, earlier = answer.day, self._store.body(day_name(answer.day))
        old, new = seconds_by_user(earlier["usage"]), seconds_by_user(figures["usage"])
        if str(day) in self._accepted or all(new.get(key, 0) >= seconds for key, seconds in old.items()):
            return False
        has_more = any(seconds > old.get(key, 0) for key, seconds in new.items())
        head = before._replace(
            allocated=answer.allocated,
            purged=True,
            incomplete=before.incomplete or (has_more and not any(entry.last_seen for entry in before.open)),
            reductions=[] if self.is_purged(day) else [Reduction(str(day), "")],
        )
        if head != before:
            self._put(day, head, earlier, None)
        return True

    def _follow_open_runs(self, day: datetime.date, found: Mapping[RunKey, Job]) -> None:
        """Add the runs that have ended since the day was read. A run that slurmdbd has lost counts as last seen."""
        head, name, since = required_day_head(self._store, day), day_name(day), self._zone.bounds(day)[0]
        last_seen = head.last_seen_runs(since)
        counted = [found[run.key] for run in last_seen if run.key in found and run.key not in self._live.runaways]
        merge = RunMerge(last_seen, self._accepted)
        entries = [entry._replace(last_seen=None) for entry in head.open if entry[:2] in self._live.runaways]
        if len(counted) == len(last_seen) and all(job.run.is_open for job in counted):
            self._running[day] = counted
            if len(entries) + len(counted) == len(head.open):
                return
        records = [*self._merge_open_runs(day, merge, counted, entries), *merge.missing(self._look_up)]
        markers = list(head.witnesses)
        list(_collecting_markers((job.run for job in counted if not job.run.is_open), since, markers))
        head = head._replace(
            witnesses=markers,
            purged=head.purged or merge.has_kept,
            open=entries,
            sums=head.sums and DaySum(*head.sums).including(merge.runs).save(),
            reductions=[*head.reductions, *merge.reductions],
        )
        saved_runs = self._store.runs(name)
        figures = self.figures(day, records, Span(day, True, self._store.body(name)))
        self._put(day, head, figures, saved_runs and save_runs([*load_runs(saved_runs), *merge.runs], since))

    def _merge_open_runs(
        self, day: datetime.date, merge: RunMerge, jobs: Sequence[Job], entries: List[OpenRun]
    ) -> Iterator[Record]:
        """Yield the records of those `jobs` that have ended. The others are added to `entries`."""
        yield from merge.compared(self._clipped(day, flattened(job for job in jobs if not job.run.is_open)))
        self._running[day] = []
        for job in (job for job in jobs if job.run.is_open):
            if merge.is_still_running(job.run):
                self._running[day].append(job)
            else:
                entries.append(OpenRun(*job.run.key, None))
        entries += [OpenRun.of(run) for run in self.running(day) if isinstance(run, JobRun)]

    def _look_up(self, keys: Iterable[RunKey]) -> Dict[RunKey, JobRun]:
        return {key: job.run for key, job in self._live.look_up(keys).items()}

    def _put(self, day: datetime.date, head: DayHead, figures: JsonObject, runs: Optional[JsonObject]) -> None:
        head = head._replace(figures=list(figures), seconds=seconds_checksum(figures))
        self._store.put(day_name(day), head._asdict(), figures, runs)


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
