"""Streaming a period's jobs out of slurmdbd."""

import time
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, CommandError, ParseError
from ..client import SlurmClient
from ..settings import Settings
from .period import Period
from .privacy import noting_hidden_jobs
from .records import Column, Record, Run, Source, Step, allocation, gpu_utilization, gpus_requested

# No field that users can write freely is asked for, so none can hold this or a line break.
_DELIMITER = "@7f3a@"
_SACCT = ("sacct", "--allusers", "--local", "--duplicates", "--parsable2", "--noheader", "--noconvert")
# sacct reads -S and -E in the local zone, where an hour can come twice.
_ENVIRONMENT = {"TZ": "UTC"}

GPUS_NOT_TRACKED = (
    "Slurm does not record GPUs, so GPU time is neither counted nor charged. "
    "Add gres/gpu, and gres/gpu:TYPE for each type, to AccountingStorageTRES in slurm.conf."
)


class _Row(NamedTuple):
    """The columns that every query begins with, by sacct's names."""

    JobID: str
    Account: str
    User: str
    Partition: str
    QOS: str
    State: str
    Start: str
    End: str
    ElapsedRaw: str
    AllocTRES: str


class NoAccountingError(ClusterError):
    def __init__(self) -> None:
        super().__init__(
            "This cluster keeps no job accounting. "
            "Run slurmdbd and set AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
        )


def tracks_gpus(settings: Settings) -> bool:
    return any(name.partition(":")[0] == "gres/gpu" for name in settings.words("AccountingStorageTRES"))


def read_live(slurm: SlurmClient, period: Period, job_ids: Sequence[str], columns: Sequence[Column]) -> Source:
    notes: List[str] = []
    tracked: Optional[bool] = None
    try:
        settings = slurm.settings()
    except CommandError as error:
        # slurmdbd can answer while the controller is down.
        notes.append(f"Whether AccountingStorageTRES holds GPUs was not checked. {error}")
    else:
        if not settings.has_slurmdbd:
            raise NoAccountingError
        tracked = tracks_gpus(settings)
        columns = [column for column in columns if column.tres in ("", *settings.words("AccountingStorageTRES"))]
        if not tracked and "gpu" in settings.words("GresTypes"):
            notes.append(GPUS_NOT_TRACKED)
    records = _records(slurm, period, job_ids, columns)
    return Source(noting_hidden_jobs(slurm, records, notes), notes, gpus_tracked=tracked)


def sacct_argv(period: Period, job_ids: Sequence[str], columns: Sequence[Column]) -> List[str]:
    options = [] if any(column.of_steps for column in columns) else ["--allocations"]
    if job_ids:
        options.append("--jobs=" + ",".join(job_ids))
    return _argv(_names(columns), *options, *_window(period))


def _names(columns: Sequence[Column]) -> List[str]:
    return list(dict.fromkeys([*_Row._fields, *(column.name for column in columns)]))


def _argv(names: Sequence[str], *options: str) -> List[str]:
    return [*_SACCT, *options, f"--delimiter={_DELIMITER}", "--format=" + ",".join(names)]


def _window(period: Period) -> List[str]:
    if period == Period():
        return []
    # To sacct, a start of 0 is no start at all, and it then takes today's midnight.
    start, end = (time.gmtime(max(1, instant)) for instant in (period.since or 0, period.until or int(time.time())))
    return ["--truncate", time.strftime("--starttime=%FT%T", start), time.strftime("--endtime=%FT%T", end)]


def _rows(slurm: SlurmClient, argv: Sequence[str], width: int) -> Iterator[List[str]]:
    rest = b""
    try:
        for chunk in slurm.runner.stream(argv, _ENVIRONMENT):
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


def _records(slurm: SlurmClient, period: Period, job_ids: Sequence[str], columns: Sequence[Column]) -> Iterator[Record]:
    names = _names(columns)
    job_id_at, own = names.index("JobID"), len(_Row._fields)
    wanted = [(column.name, names.index(column.name)) for column in columns]
    of_steps = [(column.tres, names.index(column.name)) for column in columns if column.of_steps]
    clipped = period != Period()
    until = period.until or 1 << 62
    suspended_since: Optional[Dict[str, int]] = None
    outside = False
    for cells in _rows(slurm, sacct_argv(period, job_ids, columns), len(names)):
        is_step = "." in cells[job_id_at]
        if is_step and (outside or not _holds_any(cells, of_steps)):
            continue
        row, texts = _Row._make(cells[:own]), {}
        for name, position in wanted:
            texts[name] = cells[position]
        if is_step:
            yield _step(row, texts)
            continue
        run = _run(row, texts)
        # sacct also lists the jobs that only waited in the period, or ended as it began.
        outside = clipped and (run.end == period.since or (run.start or 0) >= until)
        if outside:
            if not job_ids:
                continue
            run = run._replace(repeat=True)
        if clipped and run.state == "SUSPENDED" and run.start and run.end:
            if suspended_since is None:
                suspended_since = _open_suspensions(slurm)
            end = min(run.end, max(run.start, suspended_since.get(run.id, run.end)))
            idle = min(run.seconds, run.end - end)
            run = run._replace(end=end, seconds=run.seconds - idle, suspended=run.suspended + idle)
        yield run


def _holds_any(cells: Sequence[str], wanted: Sequence[Tuple[str, int]]) -> bool:
    # Most steps hold nothing of use, and any() with a generator would cost more than the rest of reading them.
    for tres, position in wanted:  # noqa: SIM110
        if tres in cells[position]:
            return True
    return False


def _run(row: _Row, columns: Mapping[str, str]) -> Run:
    if not row.ElapsedRaw.isdigit():
        raise ParseError(f'sacct gave job {row.JobID} the elapsed time "{row.ElapsedRaw[:80]}", which is not a number.')
    seconds = int(row.ElapsedRaw)
    start = int(row.Start) if row.Start.isdigit() else None
    end = int(row.End) if row.End.isdigit() else start and start + seconds
    return Run(
        row.JobID,
        row.Account,
        row.User,
        row.Partition,
        row.QOS,
        row.State.partition(" ")[0],
        start,
        end,
        seconds,
        allocation(row.AllocTRES),
        max(0, end - start - seconds) if start and end else 0,
        gpus_requested(columns["ReqTRES"]) if "ReqTRES" in columns else None,
        columns.get("JobIDRaw", ""),
        False,
        columns,
    )


def _step(row: _Row, columns: Mapping[str, str]) -> Step:
    job, _, step = row.JobID.partition(".")
    gpus = allocation(row.AllocTRES).gpus
    return Step(job, step, gpus, gpu_utilization(columns.get("TRESUsageInTot", ""), gpus), columns)


def _open_suspensions(slurm: SlurmClient) -> Dict[str, int]:
    """When each job that is suspended now became so.

    With --truncate, sacct counts a suspension that has not ended as run time; without, it does not. The difference
    is that suspension's length.
    """

    def suspended(period: Period) -> Dict[str, Run]:
        argv = _argv(_Row._fields, "--allocations", "--state=SUSPENDED", *_window(period))
        runs = (_run(_Row._make(cells), {}) for cells in _rows(slurm, argv, len(_Row._fields)))
        return {run.id: run for run in runs if run.state == "SUSPENDED"}

    true = suspended(Period())
    if not true:
        return {}
    truncated = suspended(Period(since=min(run.start or 0 for run in true.values())))
    return {job: (run.end or 0) - (run.seconds - true[job].seconds) for job, run in truncated.items() if job in true}
