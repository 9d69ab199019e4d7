"""Keeping the store's days as slurmdbd has them, while asking it for each only once.

A day's body has the figures of the runs that had ended when it was read. Its head has:

    open        the other runs. They are asked for by id until they have ended, and then join the body
    allocated   slurmdbd's own sum for the day. When that changes, the day is read again
    witnesses   the runs that a purge would take first. If they are gone, what is stored is better than what is left
    seconds     a checksum of all that a bill depends on
"""

import datetime
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from .collector import Query, Span
from .live import Job, Live, flattened
from .period import Period
from .records import Allocation, Record, Run
from .rollups import Known, Rollups
from .sacct import RunKey
from .store import Json, Store, checksum
from .summary import Summary

_ONE_DAY = datetime.timedelta(days=1)
# How many days before one are asked whether they still have their jobs.
_DAYS_BEFORE = 31


class _Answer(NamedTuple):
    day: datetime.date
    allocated: Optional[int]
    ended: Iterator[Record]
    still_open: List[Job]  # whole when `ended` is used up


def day_name(day: datetime.date) -> str:
    return f"day-{day}"


def seconds_checksum(figures: Mapping[str, Json]) -> str:
    rows = sorted(
        [*names, resource, counts[2]] for names, cell in figures["usage"] for resource, counts in cell.items()
    )
    return checksum(json.dumps(rows).encode())


class StoredDays:
    def __init__(self, store: Store, live: Live, query: Query, cluster: str, now: int) -> None:
        self._store, self._live, self._zone = store, live, query.zone
        self._query = Query([], None, (), query.low_gpu_utilization, 0, query.zone, steps=query.steps)
        self._purged_until = live.config.purged_until(now)
        self.rollups = Rollups(live.slurm, cluster)
        # For each day that is up to date, the runs that are still going.
        self._running: Dict[datetime.date, List[Job]] = {}

    def bounds(self, day: datetime.date) -> Tuple[int, int]:
        return self._zone.midnight(day), self._zone.midnight(day + _ONE_DAY)

    def update(self, days: Iterable[datetime.date], reread: bool = False) -> None:
        days = sorted(set(days) - self._running.keys())
        heads = {day: self._store.head(day_name(day)) for day in days}
        stored = [day for day in days if heads[day]]
        changed = self.rollups.changed([Known(*self.bounds(day), heads[day]["allocated"]) for day in stored])
        figures = set(Summary(self._query).figures())
        outdated = [
            day
            for day, head in heads.items()
            if not head
            or reread
            or self.bounds(day)[0] in changed
            or not (head["purged"] or figures <= set(head["figures"]))
        ]
        # slurmdbd works on the next day while this one is summed, and so still has one query at a time.
        with ThreadPoolExecutor(1) as pool:
            asked = (pool.submit(self._ask, day, changed) for day in outdated)
            following = next(asked, None)
            while following:
                answer, following = following.result(), next(asked, None)
                self._read(answer, heads[answer.day])
        self._follow_open_runs([day for day in days if day not in self._running])

    def restore(self, day: datetime.date, witnesses: Json, figures: Json) -> None:
        """Put back a day whose file is lost. It is read again unless Slurm has purged it."""
        head = {"allocated": None, "witnesses": witnesses, "purged": False, "incomplete": False}
        self._put(day, head, figures, [], [])
        del self._running[day]

    def has_running(self, day: datetime.date) -> bool:
        return bool(self._running[day])

    def running(self, day: datetime.date) -> Dict[str, object]:
        """The figures of the day's runs that have not ended."""
        return self.figures(day, self._live.clipped(flattened(self._running[day]), Period(*self.bounds(day))))

    def figures(self, day: datetime.date, records: Iterable[Record], *spans: Span) -> Dict[str, object]:
        summary = Summary(self._query._replace(day=day))
        for span in spans:
            summary.load(span)
        summary.add(records)
        return summary.save()

    def is_purged(self, day: datetime.date) -> bool:
        """Slurm purges by the time of a job's end, or in 22.05 of its submission, so the oldest go first.

        A job that is gone while one that is older in both still exists was deleted by hand, which is a correction.
        """
        head = self._store.head(day_name(day))
        if not head:
            return False
        were_running = [[job_id, submit, self.bounds(day)[1]] for job_id, submit, seen in head["open"] if seen]
        gone = self._gone(head["witnesses"] + were_running)
        if not gone:
            return False
        heads = (self._store.head(day_name(day - _ONE_DAY * back)) for back in range(_DAYS_BEFORE + 1))
        earlier = [witness for head in heads if head for witness in head["witnesses"]]
        also_gone = self._gone(earlier)
        left = [witness for witness in earlier if witness not in also_gone]
        return not all(any(other[1] <= submit and other[2] <= end for other in left) for _, submit, end in gone)

    def _gone(self, witnesses: Sequence[Json]) -> List[Json]:
        found = self._live.look_up((job_id, submit) for job_id, submit, _ in witnesses)
        return [witness for witness in witnesses if (witness[0], witness[1]) not in found]

    def _ask(self, day: datetime.date, known_sums: Mapping[int, int]) -> _Answer:
        """Returns with the first record, by when sacct has them all."""
        since, until = self.bounds(day)
        # Taken first, so that a record which comes during the reading changes it.
        allocated = known_sums[since] if since in known_sums else self.rollups.allocated(since, until)
        still_open: List[Job] = []
        records = self._live.ended(Period(since, until), still_open)
        return _Answer(day, allocated, itertools.chain(list(itertools.islice(records, 1)), records), still_open)

    def _read(self, answer: _Answer, before: Json) -> None:
        day, allocated, records, still_open = answer
        since, until = self.bounds(day)
        witnesses: List[Json] = []
        ended = _noting_witnesses(records, since, witnesses)
        figures = self.figures(day, self._live.clipped(ended, Period(since, until)))
        if before and self.is_purged(day):
            grew = None not in (allocated, before["allocated"]) and allocated > before["allocated"]
            head = {**before, "allocated": allocated, "purged": True, "incomplete": before["incomplete"] or grew}
            if head != before:
                self._store.put(day_name(day), head, self._store.body(day_name(day)))
            return
        incomplete = before["incomplete"] if before else since < self._purged_until
        head = {"allocated": allocated, "witnesses": witnesses, "purged": False, "incomplete": incomplete}
        counted = self._live.without_runaways(still_open)
        self._put(day, head, figures, counted, [job for job in still_open if job.run.key in self._live.runaways])

    def _follow_open_runs(self, days: Sequence[datetime.date]) -> None:
        entries = {day: self._store.head(day_name(day))["open"] for day in days}
        keys: Set[RunKey] = {(entry[0], entry[1]) for day in days for entry in entries[day]}
        found = self._live.look_up(keys)
        still_open = [found[key] for key in sorted(keys & found.keys()) if found[key].run.is_open]
        found.update((job.run.key, job) for job in self._live.without_runaways(still_open))
        for day in days:
            counted, runaways = [], []
            for job_id, submit, last_seen in entries[day]:
                job = found.get((job_id, submit))
                if job and job.run.key in self._live.runaways:
                    runaways.append(job)
                elif job or last_seen:
                    # One that has ended and was purged since the last run counts as it was last seen.
                    counted.append(job or Job(_run_from(job_id, submit, last_seen), []))
            self._running[day] = [job for job in counted if job.run.is_open]
            was_lost = sum(not entry[2] for entry in entries[day])
            if len(self._running[day]) + len(runaways) < len(entries[day]) or len(runaways) != was_lost:
                name = day_name(day)
                self._put(day, self._store.head(name), self._store.body(name), counted, runaways)

    def _put(self, day: datetime.date, head: Json, figures: Json, counted: List[Job], runaways: List[Job]) -> None:
        """`counted` are runs that were open, of which some may have ended."""
        period = Period(*self.bounds(day))
        ended = [job for job in counted if not job.run.is_open]
        witnesses = list(head["witnesses"])
        if ended:
            records = _noting_witnesses(flattened(ended), period.since or 0, witnesses)
            figures = self.figures(day, self._live.clipped(records, period), Span(day, True, figures))
        self._running[day] = [job for job in counted if job.run.is_open]
        running = self._live.clipped((job.run for job in self._running[day]), period)
        entries = [[*run.key, _saved(run)] for run in running if isinstance(run, Run)]
        entries += [[*job.run.key, None] for job in runaways]
        own = {"open": entries, "witnesses": witnesses, "figures": list(figures), "seconds": seconds_checksum(figures)}
        self._store.put(day_name(day), {**head, **own}, figures)


def _noting_witnesses(records: Iterable[Record], since: int, witnesses: List[Json]) -> Iterator[Record]:
    """The same records. When they are used up, `witnesses` has the first submitted and the first ended."""
    first_submit, first_end = (witnesses[0][1], witnesses[1][2]) if witnesses else (1 << 62, 1 << 62)
    for record in records:
        if isinstance(record, Run) and record.start and record.end and record.end > since:
            if record.submit < first_submit:
                first_submit = record.submit
                witnesses[:1] = [[*record.key, record.end]]
            if record.end < first_end:
                first_end = record.end
                witnesses[1:] = [[*record.key, record.end]]
        yield record


def _saved(run: Run) -> Json:
    names = [run.id, run.account, run.user, run.partition, run.qos]
    # A start before the day's is all that is kept of a run's earlier days.
    start = (run.start or 0) - run.began_earlier
    return [names, start, run.end, run.seconds + run.began_earlier, run.allocated, dict(run.columns)]


def _run_from(job_id: str, submit: int, saved: Json) -> Run:
    (name, account, user, partition, qos), start, end, seconds, held, columns = saved
    cpus, nodes, gpus, gpu_types, memory_mb, shares = held
    allocated = Allocation(cpus, nodes, gpus, tuple(map(tuple, gpu_types)), memory_mb, tuple(map(tuple, shares)))
    run = Run(name, account, user, partition, qos, "RUNNING", start, end, seconds, allocated, end - start - seconds)
    return run._replace(raw_id=job_id, submit=submit, columns=columns)
