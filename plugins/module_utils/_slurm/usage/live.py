"""Reads a period's jobs from slurmdbd, clips them to the period, removes runaway jobs and sizes GPU shares."""

import copy
import itertools
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence

from ..._errors import CommandError
from ..._waiting import wait_until
from ..client import SlurmClient
from ..dbd_config import DbdConfig
from ..gres import SHARED
from ..sacct_rows import RUNNING_OR_SUSPENDED
from ..settings import Settings
from ..viewer import WAY_OUT, Viewer
from . import sacct
from .period import Period
from .privacy import noting_hidden_jobs
from .records import Column, JobRun, Record, Step
from .sacct import NoAccountingError, RunKey
from .shares import GpuShares

GPUS_NOT_TRACKED = (
    "Slurm does not record GPUs, so GPU time is neither counted nor charged. "
    "Add gres/gpu, and gres/gpu:TYPE for each type, to AccountingStorageTRES in slurm.conf."
)
JOBS_NOT_RECORDED = (
    "Slurm does not record jobs, so they are neither counted nor charged. "
    "Remove nojobs from AccountingStorageEnforce in slurm.conf."
)
_NO_END = 1 << 62
# A busy controller's queue for slurmdbd becomes empty within this time, and a backlog does not.
_BACKLOG_SECONDS = 2


class Job(NamedTuple):
    run: JobRun
    steps: List[Step]


class _QueuedJob(NamedTuple):
    submit: str
    state: str
    start: int

    def runs_before(self, instant: int) -> bool:
        return self.state == "RUNNING" and self.start < instant


_NOT_QUEUED = _QueuedJob("", "PENDING", _NO_END)


def tracks_gpus(settings: Settings) -> bool:
    return _tracks(settings, "gpu")


def _tracks(settings: Settings, gres: str) -> bool:
    return any(name.partition(":")[0] == f"gres/{gres}" for name in settings.words("AccountingStorageTRES"))


def flattened(jobs: Iterable[Job]) -> Iterator[Record]:
    for job in jobs:
        yield job.run
        yield from job.steps


class Live:
    """Access to one cluster's accounting for the duration of one task."""

    def __init__(self, slurm: SlurmClient, columns: Sequence[Column]) -> None:
        self.slurm, self._columns = slurm, columns
        self.notes: List[str] = []
        self.admin_notes: List[str] = []  # commands and their errors, which do not belong on a statement
        self.settings: Optional[Settings] = None
        self.runaways: Dict[RunKey, JobRun] = {}
        self._queue: Optional[Dict[str, _QueuedJob]] = None
        self._shares: Optional[GpuShares] = None
        try:
            self.settings = slurm.settings()
        except CommandError as error:
            # slurmdbd can answer while the controller is down.
            self.notes.append("Runaway jobs, and whether AccountingStorageTRES holds GPUs, were not checked.")
            self.admin_notes.append(f"The controller does not answer. {error}")
        else:
            self._apply_settings(self.settings)
        self.config = DbdConfig(slurm)
        self.viewer = Viewer(slurm, self.config)
        self.sees_queue = self.settings is not None and (
            "jobs" not in self.settings.words("PrivateData") or self.viewer.is_operator()
        )

    @property
    def cluster(self) -> str:
        """The cluster's name, or an empty string if the controller does not answer."""
        return ((self.settings and self.settings.get("ClusterName")) or "").lower()

    @property
    def gpus_tracked(self) -> Optional[bool]:
        return tracks_gpus(self.settings) if self.settings else None

    def records(
        self, period: Period, job_ids: Sequence[str] = (), exact_at: Sequence[int] = (), in_windows: bool = False
    ) -> Iterator[Record]:
        """Return the period's records. At the times in `exact_at`, a suspended job is split exactly."""

        def everything() -> Iterator[Record]:
            still_open: List[Job] = []
            yield from self.ended(period, still_open, job_ids, in_windows)
            yield from flattened(self.without_runaways(still_open))
            # A runaway job that was requested by id is listed, with no usage.
            lost = (job.run for job in still_open if job_ids and job.run.key in self.runaways)
            yield from (run._replace(end=run.start, seconds=0, suspended=0, repeat=True) for run in lost)

        return noting_hidden_jobs(self.viewer, self.clipped(everything(), period, exact_at, bool(job_ids)), self.notes)

    def ended(
        self, period: Period, still_open: List[Job], job_ids: Sequence[str] = (), in_windows: bool = True
    ) -> Iterator[Record]:
        """Yield ended runs, unclipped, and add open runs to `still_open`. Windows respect MaxQueryTimeRange."""
        longest = self.config.longest_query() if in_windows else None
        windows = [period]
        if longest and period.since and period.until and period.until - period.since > longest:
            starts = range(period.since, period.until, longest - 1)
            windows = [Period(start, min(start + longest - 1, period.until)) for start in starts]
        for window in windows:
            # A run is taken from the window in which it starts, or from the first window if it started earlier.
            first, last = 0 if window is windows[0] else window.since or 0, _NO_END if job_ids else window.until
            steps: Optional[List[Step]] = None
            # The windows overlap by a second, so that the record after a resize comes with the record before it.
            asked = Period(first - 1, window.until) if first else window
            for record in (
                sacct.read_records(self.slurm, asked, job_ids, self._columns) if job_ids else self._ran(asked)
            ):
                if isinstance(record, Step):
                    if steps is None:
                        yield record
                    else:
                        steps.append(record)
                elif not first <= (record.start or 0) < (last or _NO_END):
                    steps = []
                elif record.is_open and record.allocated.cpus:
                    steps = []
                    still_open.append(Job(self._sized(record), steps))
                else:
                    steps = None
                    yield self._sized(record) if record.allocated.shares else record

    def without_details(self) -> "Live":
        """Return the same connection for quick queries, without steps or the collectors' columns."""
        quick = copy.copy(self)
        quick._columns = ()
        return quick

    def unsent_records(self) -> int:
        """Return the number of messages that slurmctld holds for slurmdbd, if that queue does not become empty."""
        sizes = []

        def is_empty() -> bool:
            sizes.append(self.slurm.accounting_backlog() if self.settings else 0)
            return not sizes[-1]

        wait_until(is_empty, _BACKLOG_SECONDS)
        return sizes[-1]

    def look_up(self, keys: Iterable[RunKey]) -> Dict[RunKey, Job]:
        """Return slurmdbd's current records of these runs, and of the other runs of the same jobs."""
        jobs: Dict[RunKey, Job] = {}
        steps: List[Step] = []
        for record in sacct.read_jobs(self.slurm, keys, self._columns):
            if isinstance(record, Step):
                steps.append(record)
            else:
                steps = []
                jobs[record.key] = Job(self._sized(record), steps)
        return jobs

    def without_runaways(self, jobs: Sequence[Job]) -> List[Job]:
        """Return the open runs that the controller also knows, or that have ended in the meantime."""
        if not jobs or self.settings is None:
            return list(jobs)
        queue = self._read_queue()
        if not self.sees_queue and any(job.run.user != self.viewer.name for job in jobs):
            self.notes.append(f"Runaway jobs were not looked for: PrivateData in slurm.conf hides jobs. {WAY_OUT}")
            return list(jobs)
        suspects = {job.run.key for job in jobs if queue.get(job.run.raw_id, _NOT_QUEUED).submit != str(job.run.submit)}
        again = self.look_up(suspects - self.runaways.keys())
        latest = dict(sorted(again))
        for run in (again[key].run for key in suspects & again.keys()):
            # A resized job has a different submit time in the database, and is not a runaway job.
            is_pending = queue.get(run.raw_id, _NOT_QUEUED).state == "PENDING"
            if run.is_open and (is_pending or latest[run.raw_id] > run.submit):
                self.runaways[run.key] = run
        return [again.get(job.run.key, job) for job in jobs if job.run.key not in self.runaways]

    def clipped(
        self, records: Iterable[Record], period: Period, exact_at: Sequence[int] = (), keep_all: bool = False
    ) -> Iterator[Record]:
        since, until = period.since or 0, period.until or _NO_END
        edges = [since, *(instant for instant in exact_at if since < instant < until), until]
        suspended: List[Job] = []
        steps: Optional[List[Step]] = None
        for record in records:
            if isinstance(record, Step):
                if steps is None:
                    yield record
                else:
                    steps.append(record)
                continue
            start, end, steps = record.start, record.end, None
            if start is None or end is None:
                yield record
            elif start >= until or (start < since and end <= since):
                # sacct also lists the jobs that only waited in the period, or ended as it began.
                if keep_all:
                    yield record._replace(seconds=0, suspended=0, repeat=True)
                else:
                    steps = []
            elif record.suspended and any(start < edge < end for edge in edges):
                steps = []
                suspended.append(Job(record, steps))
            elif since <= start and end <= until:
                yield record
            else:
                yield _clip(record, since, until, min(end, until) - max(start, since))
        yield from flattened(self._clipped_suspended(suspended, edges))

    def _clipped_suspended(self, jobs: Sequence[Job], edges: Sequence[int]) -> Iterator[Job]:
        """Only slurmdbd knows when a job was suspended, and only `sacct --truncate` reveals it."""
        asked = {}
        for edge in edges:
            crossing = [run for run, _ in jobs if (run.start or 0) < edge < (run.end or 0)]
            asked[edge] = sacct.seconds_until(self.slurm, crossing, edge) if crossing else {}
        for run, steps in jobs:
            start, end = run.start or 0, run.end or 0
            # The upper bound corrects for a suspension that has not ended, or whose record was purged.
            so_far = [
                0 if edge <= start else min(run.seconds, asked[edge].get(run.key, edge - start)) for edge in edges
            ]
            marks = tuple((edge, own - so_far[0]) for edge, own in zip(edges[1:-1], so_far[1:]) if start < edge < end)
            yield Job(_clip(run, edges[0], edges[-1], so_far[-1] - so_far[0])._replace(marks=marks), steps)

    def _ran(self, period: Period) -> Iterator[Record]:
        """Yield the runs of the period. The suspended runs are found through the queue, where that is possible."""
        if not self.sees_queue:
            yield from sacct.read_records(self.slurm, period, (), self._columns, RUNNING_OR_SUSPENDED)
            return
        queue, until = self._read_queue(), period.until or _NO_END
        # A job may be resumed or suspended at any moment, so every job that holds nodes must turn up.
        expected = {number for number, job in queue.items() if job.state == "SUSPENDED" or job.runs_before(until)}
        listed, unseen = set(), set(expected)
        for record in sacct.read_records(self.slurm, period, (), self._columns):
            if isinstance(record, JobRun) and record.raw_id in expected:
                listed.add(record.key)
                if record.is_open:
                    unseen.discard(record.raw_id)
            yield record
        for key, job in self.look_up((number, 0) for number in unseen).items():
            if key[0] in unseen and key not in listed and (job.run.end or 0) > (period.since or 0):
                yield from flattened([job])

    def _read_queue(self) -> Dict[str, _QueuedJob]:
        if self._queue is None:
            argv = ["squeue", "--all", "--local", "--noheader", "--states=all", "--format=%A %V %T %S"]
            rows = (words for words in map(str.split, self.slurm.runner.run(argv).splitlines()) if len(words) == 4)
            self._queue = {
                number: _QueuedJob(submit, state, int(start) if start.isdigit() else _NO_END)
                for number, submit, state, start in rows
            }
        return self._queue

    def _apply_settings(self, settings: Settings) -> None:
        if not settings.has_slurmdbd:
            raise NoAccountingError
        tracked = ("", *settings.words("AccountingStorageTRES"))
        shared = [Column("NodeList")] if any(_tracks(settings, gres) for gres in SHARED) else []
        self._columns = [column for column in itertools.chain(self._columns, shared) if column.tres in tracked]
        if "nojobs" in settings.words("AccountingStorageEnforce"):
            self.notes.append(JOBS_NOT_RECORDED)
        if not tracks_gpus(settings) and "gpu" in settings.words("GresTypes"):
            self.notes.append(GPUS_NOT_TRACKED)
        self.notes += [
            f"Slurm does not record gres/{gres}, so that use of GPUs is neither counted nor charged. "
            f"Add gres/{gres} to AccountingStorageTRES in slurm.conf."
            for gres in SHARED
            if gres in settings.words("GresTypes") and not _tracks(settings, gres)
        ]

    def _sized(self, run: JobRun) -> JobRun:
        if "NodeList" not in run.columns or not any(name.endswith("/0") for name, _ in run.allocated.shares):
            return run
        if self._shares is None:
            hidden = self.settings and "nodes" in self.settings.words("PrivateData") and not self.viewer.is_operator()
            self._shares = GpuShares([] if hidden else self.slurm.nodes())
        return run._replace(allocated=self._shares.sized(run.allocated, run.columns["NodeList"]))


def _clip(run: JobRun, since: int, until: int, seconds: int) -> JobRun:
    start, end = max(run.start or 0, since), min(run.end or 0, until)
    return run.clipped(start, end, seconds, end - start - seconds)
