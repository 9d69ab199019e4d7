"""A stored day's list of runs, which lets a day be read again without losing what slurmdbd has lost."""

from typing import AbstractSet, Any, Callable, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Sequence, Tuple

from .records import Allocation, JobRun, Record, Step
from .sacct import RunKey
from .store import JsonObject

_BEGAN_EARLIER, _GOES_ON = 1, 2


class Reduction(NamedTuple):
    """A job of which slurmdbd now has less than the store. For a day without a list of runs, `id` is the date."""

    id: str
    account: str


def save_runs(runs: Iterable[JobRun], midnight: int) -> JsonObject:
    """Names and allocations repeat, so each is saved once. Times count from `midnight`."""
    names: Dict[Tuple[str, ...], int] = {}
    allocations: Dict[Allocation, int] = {}
    rows = [
        [
            int(run.raw_id),
            0 if run.id == run.raw_id else run.id,
            names.setdefault(run[1:6], len(names)),
            allocations.setdefault(run.allocated, len(allocations)),
            run.submit - midnight,
            (run.start or 0) - midnight,
            (run.end or 0) - midnight,
            run.seconds,
            run.seconds_outside,
            (_BEGAN_EARLIER if run.began_earlier else 0) | (_GOES_ON if run.goes_on else 0),
        ]
        for run in runs
    ]
    return {"midnight": midnight, "names": list(names), "allocations": list(allocations), "runs": rows}


def load_runs(saved: JsonObject) -> Iterator[JobRun]:
    midnight, allocations = saved["midnight"], list(map(load_allocation, saved["allocations"]))
    for raw_id, job_id, names, allocated, submit, start, end, seconds, outside, flags in saved["runs"]:
        account, user, partition, qos, state = saved["names"][names]
        yield JobRun(
            job_id or str(raw_id),
            account,
            user,
            partition,
            qos,
            state,
            midnight + start,
            midnight + end,
            seconds,
            allocations[allocated],
            suspended=end - start - seconds,
            raw_id=str(raw_id),
            submit=midnight + submit,
            began_earlier=bool(flags & _BEGAN_EARLIER),
            goes_on=bool(flags & _GOES_ON),
            seconds_outside=outside,
        )


def load_allocation(saved: Sequence[Any]) -> Allocation:
    cpus, nodes, gpus, gpu_types, memory_mb, shares, *billing = saved
    return Allocation(cpus, nodes, gpus, tuple(map(tuple, gpu_types)), memory_mb, tuple(map(tuple, shares)), *billing)


def run_digest(run: JobRun, start: int, end: int) -> int:
    """Return a hash of all that the bill takes from a run between these times. It is valid only in this process."""
    return hash((run.key, run[1:6], start, end, _run_time(run), run.allocated._replace(shares=())))


class RunMerge:
    """Merges slurmdbd's runs of a day with the stored runs. A run never becomes smaller unless it is `accepted`."""

    def __init__(self, stored: Iterable[JobRun], accepted: AbstractSet[str]) -> None:
        self._unseen = {run.key: run for run in stored}
        self._accepted = accepted
        self.runs: List[JobRun] = []
        self.reductions: List[Reduction] = []
        self.has_kept = False

    def compared(self, records: Iterable[Record]) -> Iterator[Record]:
        """Pass slurmdbd's ended runs through, clipped to the day. A stored run replaces one that is smaller."""
        for record in records:
            if isinstance(record, Step):
                yield record
            elif record.allocated.cpus:
                stored = self._unseen.pop(record.key, None) if self._unseen else None
                run = self._merged(stored, record) if stored else record
                self.runs.append(run)
                yield run

    def is_still_running(self, run: JobRun) -> bool:
        """Return False if the store has the run's end, which an older copy of the database lacks."""
        if run.key in self._unseen and not self._unseen[run.key].is_open:
            return False
        self._unseen.pop(run.key, None)
        return True

    def missing(self, look_up: Callable[[Iterable[RunKey]], Mapping[RunKey, JobRun]]) -> Iterator[JobRun]:
        """Yield the stored runs that slurmdbd did not list, except for those that were corrected into other days."""
        # An edit of a record's Submit gives the same run another key.
        listed = {(run.raw_id, run.start) for run in self.runs} if self._unseen else set()
        unseen = [run for run in self._unseen.values() if (run.raw_id, run.start) not in listed]
        found = look_up(run.key for run in unseen)
        for stored in unseen:
            now = found.get(stored.key)
            if now is None or not now.start or now.is_open:
                self.runs.append(self._keep(stored))
            elif stored.id not in self._accepted and (stored.is_open or _is_less(now, stored)):
                self.runs.append(self._keep_size(stored, now))
            else:
                continue
            yield self.runs[-1]

    def _merged(self, stored: JobRun, run: JobRun) -> JobRun:
        if run.allocated.shares and stored.allocated.shares and not stored.allocated.shares[-1][0].endswith("/0"):
            # A share of a GPU keeps the size that it had on the nodes of its time.
            run = run._replace(allocated=run.allocated._replace(shares=stored.allocated.shares))
        if (run.start, run.end, _run_time(run)) == (stored.start, stored.end, _run_time(stored)) and not stored.is_open:
            # After PurgeSuspendAfter, slurmdbd no longer knows on which days the job was suspended.
            run = run._replace(
                seconds=stored.seconds, suspended=stored.suspended, seconds_outside=stored.seconds_outside
            )
        if run.id in self._accepted or not _is_less(run, stored):
            return run
        return self._keep_size(stored, run)

    def _keep_size(self, stored: JobRun, now: JobRun) -> JobRun:
        """A record that has shrunk still says whose the job is."""
        self.reductions.append(Reduction(now.id, now.account))
        return self._keep(stored)._replace(account=now.account, user=now.user, partition=now.partition, qos=now.qos)

    def _keep(self, stored: JobRun) -> JobRun:
        self.has_kept = True
        return stored._replace(is_kept=True, is_open=False)


def _run_time(run: JobRun) -> int:
    return run.seconds + run.seconds_outside


def _is_less(run: JobRun, stored: JobRun) -> bool:
    new, old = run.allocated, stored.allocated
    is_shorter = run.seconds < stored.seconds if stored.is_open else _run_time(run) < _run_time(stored)
    has_less = new.cpus < old.cpus or new.gpus < old.gpus or new.memory_mb < old.memory_mb or new.billing < old.billing
    return is_shorter or has_less or bool(old.shares and not new.shares)
