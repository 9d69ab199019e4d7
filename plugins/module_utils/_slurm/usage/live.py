"""Streaming a period's jobs out of slurmdbd."""

import time
from typing import Dict, Iterator, List, Optional, Sequence

from ..._errors import ClusterError, CommandError, ParseError
from ..._runner import Runner
from ..settings import Settings, read_settings
from .period import Period
from .privacy import noting_hidden_jobs
from .records import Record, Run, Source, Step, allocation, gpu_utilization, gpus_requested

# No field that users can write freely is asked for, so none can hold this or a line break.
_DELIMITER = "@7f3a@"
_FIELDS = ("JobID", "Account", "User", "Partition", "QOS", "State", "Start", "End", "ElapsedRaw", "AllocTRES")
_SACCT = ("sacct", "--allusers", "--local", "--duplicates", "--parsable2", "--noheader", "--noconvert")
# sacct reads -S and -E in the local zone, where an hour can come twice.
_ENVIRONMENT = {"TZ": "UTC"}

GPUS_NOT_TRACKED = (
    "Slurm does not record GPUs, so GPU time is neither counted nor charged. "
    "Add gres/gpu, and gres/gpu:TYPE for each type, to AccountingStorageTRES in slurm.conf."
)


class NoAccountingError(ClusterError):
    def __init__(self) -> None:
        super().__init__(
            "This cluster keeps no job accounting. "
            "Run slurmdbd and set AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
        )


def tracks_gpus(settings: Settings) -> bool:
    return any(name.partition(":")[0] == "gres/gpu" for name in settings.words("AccountingStorageTRES"))


def read_live(runner: Runner, period: Period, job_ids: Sequence[str], utilization: bool) -> Source:
    notes: List[str] = []
    tracked: Optional[bool] = None
    try:
        settings = read_settings(runner)
    except CommandError as error:
        # slurmdbd can answer while the controller is down.
        notes.append(f"Whether AccountingStorageTRES holds GPUs was not checked. {error}")
    else:
        if not settings.has_slurmdbd:
            raise NoAccountingError
        tracked = tracks_gpus(settings)
        utilization = utilization and "gres/gpuutil" in settings.words("AccountingStorageTRES")
        if not tracked and "gpu" in settings.words("GresTypes"):
            notes.append(GPUS_NOT_TRACKED)
    records = _records(runner, sacct_argv(period, job_ids, utilization), period, bool(job_ids))
    return Source(noting_hidden_jobs(runner, records, notes), notes, gpus_tracked=tracked)


def sacct_argv(period: Period, job_ids: Sequence[str], utilization: bool) -> List[str]:
    # Steps make the query several times slower, and matter only for these two.
    if job_ids:
        extra, options = ["TRESUsageInTot", "ReqTRES", "JobIDRaw"], ["--jobs=" + ",".join(job_ids)]
    else:
        extra, options = (["TRESUsageInTot"], []) if utilization else ([], ["--allocations"])
    return _argv([*_FIELDS, *extra], *options, *_window(period))


def _argv(fields: Sequence[str], *options: str) -> List[str]:
    return [*_SACCT, *options, f"--delimiter={_DELIMITER}", "--format=" + ",".join(fields)]


def _window(period: Period) -> List[str]:
    if period == Period():
        return []
    # To sacct, a start of 0 is no start at all, and it then takes today's midnight.
    start, end = (time.gmtime(max(1, instant)) for instant in (period.since or 0, period.until or int(time.time())))
    return ["--truncate", time.strftime("--starttime=%FT%T", start), time.strftime("--endtime=%FT%T", end)]


def _rows(runner: Runner, argv: Sequence[str]) -> Iterator[List[str]]:
    width = argv[-1].count(",") + 1
    rest = b""
    try:
        for chunk in runner.stream(argv, _ENVIRONMENT):
            whole, _, rest = (rest + chunk).rpartition(b"\n")
            for line in whole.decode("utf-8", "replace").split("\n") if whole else ():
                row = line.split(_DELIMITER)
                if len(row) != width:
                    raise ParseError(f"sacct printed a line that does not have {width} fields: {line[:200]!r}")
                yield row
    except CommandError as error:
        if "accounting storage is disabled" in str(error):
            raise NoAccountingError from error
        raise
    if rest:
        raise ParseError(f"sacct stopped in the middle of a line: {rest[:200]!r}")


def _records(runner: Runner, argv: Sequence[str], period: Period, in_detail: bool) -> Iterator[Record]:
    clipped = period != Period()
    until = period.until or 1 << 62
    suspended_since: Optional[Dict[str, int]] = None
    outside = False
    for row in _rows(runner, argv):
        if "." in row[0]:
            if not outside and (in_detail or "gpuutil" in row[-1]):
                job, _, step = row[0].partition(".")
                gpus = allocation(row[9]).gpus
                yield Step(job, step, gpus, gpu_utilization(row[10], gpus))
            continue
        run = _run(row)
        # sacct also lists the jobs that only waited in the period, or ended as it began.
        outside = clipped and (run.end == period.since or (run.start or 0) >= until)
        if outside and not in_detail:
            continue
        if in_detail:
            run = run._replace(gpus_requested=gpus_requested(row[11]), raw_id=row[12], repeat=outside)
        if clipped and run.state == "SUSPENDED" and run.start and run.end:
            if suspended_since is None:
                suspended_since = _open_suspensions(runner)
            end = min(run.end, max(run.start, suspended_since.get(run.id, run.end)))
            idle = min(run.seconds, run.end - end)
            run = run._replace(end=end, seconds=run.seconds - idle, suspended=run.suspended + idle)
        yield run


def _run(row: Sequence[str]) -> Run:
    if not row[8].isdigit():
        raise ParseError(f'sacct gave job {row[0]} the elapsed time "{row[8][:80]}", which is not a number.')
    seconds = int(row[8])
    start = int(row[6]) if row[6].isdigit() else None
    end = int(row[7]) if row[7].isdigit() else start and start + seconds
    state = row[5].partition(" ")[0]
    suspended = max(0, end - start - seconds) if start and end else 0
    return Run(row[0], row[1], row[2], row[3], row[4], state, start, end, seconds, allocation(row[9]), suspended)


def _open_suspensions(runner: Runner) -> Dict[str, int]:
    """When each job that is suspended now became so.

    With --truncate, sacct counts a suspension that has not ended as run time; without, it does not. The difference
    is that suspension's length.
    """

    def suspended(period: Period) -> Dict[str, Run]:
        argv = _argv(_FIELDS, "--allocations", "--state=SUSPENDED", *_window(period))
        return {run.id: run for run in map(_run, _rows(runner, argv)) if run.state == "SUSPENDED"}

    true = suspended(Period())
    if not true:
        return {}
    truncated = suspended(Period(since=min(run.start or 0 for run in true.values())))
    return {job: (run.end or 0) - (run.seconds - true[job].seconds) for job, run in truncated.items() if job in true}
