"""The jobs that left their GPUs idle."""

import operator
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..amounts import hours
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..records import Column, JobRun, Record, Source
from ..user_sums import UserSums

_MAX_WORST = 20
# Slurm samples every 30 seconds by default, so it records 0 for a short job even if the GPU was busy.
_MIN_SECONDS = 300
_UNKNOWN = (
    "Slurm recorded no GPU utilization for these jobs. That needs Slurm 23.02 or later, AutoDetect=nvml or rsmi in "
    "gres.conf, and, in an export, the steps and the TRESUsageInTot column."
)


class _Job(NamedTuple):
    id: str
    submit: int
    user: str
    gpus: int
    seconds: int
    utilization: float
    began_earlier: bool
    goes_on: bool

    def rank(self) -> Tuple[int, int, str, int]:
        """Return a sort key that puts the job with the most GPU time first."""
        return -self.seconds * self.gpus, len(self.id), self.id, self.submit


class _Tally:
    """The totals of one account's measured jobs on one GPU type, or on one mix of types."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self.ever_busy = False
        self.measured = self.low = self.low_gpu_seconds = 0
        self.users: Dict[str, List[int]] = {}  # measured, low and low_gpu_seconds for each user
        self.worst: List[_Job] = []
        # Jobs that continue in other spans. Each is judged once all of its time is known.
        self.partial: Dict[Tuple[str, int], _Job] = {}

    def add(self, job: _Job) -> None:
        before = self.partial.pop((job.id, job.submit), None)
        if before:
            job = job._replace(seconds=before.seconds + job.seconds, began_earlier=before.began_earlier)
        if job.began_earlier or job.goes_on:
            self.partial[job.id, job.submit] = job
        else:
            self.judge(job)

    def judge(self, job: _Job) -> None:
        if job.seconds >= _MIN_SECONDS:
            self.measured += 1
            own = self.users.setdefault(job.user, [0, 0, 0])
            own[0] += 1
            if job.utilization < self._threshold:
                self.low += 1
                self.low_gpu_seconds += job.seconds * job.gpus
                own[1] += 1
                own[2] += job.seconds * job.gpus
                self.keep_worst([job])

    def save(self) -> List[object]:
        jobs = self.worst, list(self.partial.values())
        return [self.ever_busy, self.measured, self.low, self.low_gpu_seconds, *jobs, self.users]

    def load(self, saved: Any) -> None:
        """Older days have no per-user sums. Only `efficiency` shows those sums, and these days lack it too."""
        busy, measured, low, seconds, worst, partial, *users = saved
        self.ever_busy |= busy
        self.measured += measured
        self.low += low
        self.low_gpu_seconds += seconds
        self.keep_worst(list(map(_Job._make, worst)))
        for job in partial:
            self.add(_Job._make(job))
        for user, more in users[0].items() if users else ():
            self.users[user] = list(map(operator.add, self.users.get(user, (0, 0, 0)), more))

    def keep_worst(self, jobs: List[_Job]) -> None:
        self.worst += jobs
        if len(self.worst) > 2 * _MAX_WORST:
            self.worst = sorted(self.worst, key=_Job.rank)[:_MAX_WORST]


class IdleGpus(Collector):
    """A job is judged by its busiest step, so a batch script that only waits for srun does not make it idle."""

    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._threshold = query.low_gpu_utilization if query.steps else 0
        self._tallies: Dict[Tuple[str, str], _Tally] = {}
        self._run: Optional[JobRun] = None
        self._busiest: Optional[float] = None
        # `result` fills this with the measured jobs, the idle jobs and the idle GPU-seconds.
        self.by_user = UserSums(3)

    def columns(self) -> Sequence[Column]:
        if self.query.job_ids:
            # The steps of these few jobs are read in any case.
            return [Column("TRESUsageInTot", of_steps=True)]
        return [Column("TRESUsageInTot", of_steps=True, tres="gres/gpuutil")] if self._threshold else []

    def add_record(self, record: Record) -> None:
        if isinstance(record, JobRun):
            if self._busiest is not None:
                self._end_run()
            self._run = record
        elif self._run is not None and record.job == self._run.id and record.gpu_utilization is not None:
            self._busiest = max(record.gpu_utilization, self._busiest or 0.0)

    def figure(self) -> str:
        return f"gpus_below_{self._threshold}" if self._threshold else ""

    def save(self) -> object:
        self._end_run()
        return [[*key, *tally.save()] for key, tally in self._tallies.items()]

    def load(self, span: Span) -> None:
        for account, types, *saved in span.figures.get(self.figure(), ()):
            if self.query.counts(account):
                self._tally(account, types).load(saved)

    def result(self, source: Source) -> Dict[str, object]:
        self._end_run()
        for tally in self._tallies.values():
            while tally.partial:
                tally.judge(tally.partial.popitem()[1])
        return {"waste": {"low_utilization": self._figures(self.figure() not in source.lacks)}}

    def _figures(self, is_complete: bool) -> Dict[str, object]:
        # Slurm also records 0 for GPUs that it cannot measure, such as MIG instances.
        measurable = {types for (_, types), tally in self._tallies.items() if tally.ever_busy}
        tallies = {key: tally for key, tally in self._tallies.items() if key[1] in measurable and tally.measured}
        known = bool(tallies and self._threshold and is_complete)
        for (account, _), tally in tallies.items() if known else ():
            for user, values in tally.users.items():
                self.by_user.add(account, user, values)
        jobs = ((job, account) for (account, _), tally in tallies.items() for job in tally.worst)
        worst = sorted(jobs, key=lambda entry: entry[0].rank())[:_MAX_WORST] if known else []
        reason = _UNKNOWN if self._threshold else "low_gpu_utilization is 0, or steps is false."
        if self._threshold and not is_complete:
            reason = "The store lacks the GPU utilization of some days, which cannot be read again."
        return {
            "known": known,
            "reason": None if known else reason,
            "threshold": self._threshold,
            "measured_jobs": sum(tally.measured for tally in tallies.values()) if known else None,
            "jobs": sum(tally.low for tally in tallies.values()) if known else None,
            "gpu_hours": hours(sum(tally.low_gpu_seconds for tally in tallies.values())) if known else None,
            "worst": [
                {
                    "id": job.id,
                    "account": account or None,
                    "user": job.user or None,
                    "gpus": job.gpus,
                    "gpu_hours": hours(job.seconds * job.gpus),
                    "utilization": round(job.utilization, 1),
                }
                for job, account in worst
            ],
        }

    def _tally(self, account: str, types: str) -> _Tally:
        if (account, types) not in self._tallies:
            self._tallies[account, types] = _Tally(self._threshold)
        return self._tallies[account, types]

    def _end_run(self) -> None:
        run, busiest, self._busiest = self._run, self._busiest, None
        if run is None or busiest is None:
            return
        types = ",".join(gpu_type for gpu_type, _ in run.allocated.gpu_types)
        tally = self._tally(run.account, types)
        tally.ever_busy = tally.ever_busy or busiest > 0
        # A step has no figures until it ends.
        if types and not run.repeat and run.state not in ("RUNNING", "SUSPENDED"):
            gpus = run.allocated.gpus
            tally.add(_Job(run.id, run.submit, run.user, gpus, run.seconds, busiest, run.began_earlier, run.goes_on))
