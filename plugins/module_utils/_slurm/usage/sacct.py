"""Builds sacct commands and parses their output into records.

Runs are requested untruncated and clipped later. With --truncate, slurmdbd makes an extra SQL query for each job, and
the output no longer shows whether a job has ended.
"""

import time
from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ..._errors import ClusterError, CommandError, ParseError
from .. import sacct_rows
from ..client import SlurmClient
from ..sacct_rows import RUNNING
from ..times import duration_seconds, sacct_window
from .job_ids import MAX_JOB_IDS
from .period import Period
from .records import Column, JobRun, Record, Step, allocation, gpu_utilization, gpus_requested

# The columns that every query begins with.
_STANDARD_COLUMNS = (
    *("JobID", "Account", "User", "Partition", "QOS", "State", "Start", "End", "ElapsedRaw", "AllocTRES"),
    *("JobIDRaw", "Submit", "Suspended"),
)

RunKey = Tuple[str, int]


class NoAccountingError(ClusterError):
    def __init__(self) -> None:
        super().__init__(
            "This cluster keeps no job accounting. "
            "Run slurmdbd and set AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
        )


def sacct_argv(period: Period, columns: Sequence[Column]) -> List[str]:
    """Return the command that `read_records` runs for a period, for timing it."""
    return sacct_rows.argv(_options(period, (), columns), _names(columns), "|")


def read_records(
    slurm: SlurmClient, period: Period, job_ids: Sequence[str], columns: Sequence[Column], states: str = RUNNING
) -> Iterator[Record]:
    """Yield every run that was in one of `states` in the period, unclipped, each followed by its steps."""
    return _records(slurm, _options(period, job_ids, columns, states), columns)


def read_jobs(slurm: SlurmClient, keys: Iterable[RunKey], columns: Sequence[Column]) -> Iterator[Record]:
    """Yield these runs and the other runs of the same jobs and arrays. MaxQueryTimeRange does not apply to ids."""
    for job_ids in _batches(keys):
        yield from read_records(slurm, Period(), job_ids, columns)


def seconds_until(slurm: SlurmClient, runs: Sequence[JobRun], instant: int) -> Dict[RunKey, int]:
    """Return each run's run time until `instant`. sacct counts a suspension that has not ended as run time."""
    window = Period(min(run.start or 0 for run in runs), instant)
    seconds = {}
    for job_ids in _batches(run.key for run in runs):
        records = _records(slurm, [*_options(window, job_ids, ()), "--truncate"], ())
        seconds.update({record.key: record.seconds for record in records if isinstance(record, JobRun)})
    return seconds


def _batches(keys: Iterable[RunKey]) -> List[List[str]]:
    job_ids = sorted({job_id for job_id, _ in keys}, key=int)
    return [job_ids[at : at + MAX_JOB_IDS] for at in range(0, len(job_ids), MAX_JOB_IDS)]


def _names(columns: Sequence[Column]) -> List[str]:
    return list(dict.fromkeys([*_STANDARD_COLUMNS, *(column.name for column in columns)]))


def _window(period: Period) -> List[str]:
    if period == Period():
        return []
    return sacct_window(period.since or 0, period.until or int(time.time()))


def _options(period: Period, job_ids: Sequence[str], columns: Sequence[Column], states: str = RUNNING) -> List[str]:
    options = [] if any(column.of_steps for column in columns) else ["--allocations"]
    return [*options, "--jobs=" + ",".join(job_ids) if job_ids else f"--state={states}", *_window(period)]


def _rows(slurm: SlurmClient, options: Sequence[str], names: Sequence[str]) -> Iterator[List[str]]:
    try:
        yield from sacct_rows.read_rows(slurm.runner, options, names)
    except CommandError as error:
        if "accounting storage is disabled" in str(error):
            raise NoAccountingError from error
        if "Too wide of a date range" in str(error):
            advice = "Set slurm_usage_store, which queries each day separately and only once, or give a shorter period."
            raise CommandError(f"{error}. That is slurmdbd's MaxQueryTimeRange. {advice}") from error
        raise


def _records(slurm: SlurmClient, options: Sequence[str], columns: Sequence[Column]) -> Iterator[Record]:
    names = _names(columns)
    wanted = [(column.name, names.index(column.name)) for column in columns]
    of_steps = [(column.tres, names.index(column.name)) for column in columns if column.of_steps]
    resized_at: Dict[str, Optional[int]] = {}
    for cells in _rows(slurm, options, names):
        is_step = "." in cells[0]
        if is_step and not _holds_any(cells, of_steps):
            continue
        texts = {}
        for name, position in wanted:
            texts[name] = cells[position]
        if is_step:
            yield _step(cells, texts)
            continue
        run = _run(cells, texts)
        if run.raw_id in resized_at and resized_at[run.raw_id] == run.submit:
            run = _from_resize(run)
        if run.state == "RESIZING":
            resized_at[run.raw_id] = run.end
        yield run


def _from_resize(run: JobRun) -> JobRun:
    """Slurm 22.05 gives the record after a resize the job's first Start. Its Submit is the time of the resize."""
    overlap = run.submit - (run.start or run.submit)
    if overlap <= 0:
        return run
    seconds = max(0, run.seconds - overlap)
    return run._replace(start=run.submit, seconds=seconds, overlap=overlap)


def _holds_any(cells: Sequence[str], wanted: Sequence[Tuple[str, int]]) -> bool:
    # Most steps have no useful data, and any() with a generator would take longer than parsing them.
    for tres, position in wanted:  # noqa: SIM110
        if tres in cells[position]:
            return True
    return False


def _run(cells: Sequence[str], columns: Mapping[str, str]) -> JobRun:
    job, account, user, partition, qos, state, began, ended, elapsed, tres, raw_id, submit, suspended = cells[:13]
    if not elapsed.isdigit():
        raise ParseError(f'sacct gave job {job} the elapsed time "{elapsed[:80]}", which is not a number.')
    seconds = int(elapsed)
    start = int(began) if began.isdigit() else None
    end = int(ended) if ended.isdigit() else start and start + seconds + (duration_seconds(suspended) or 0)
    return JobRun(
        job,
        account,
        user,
        partition,
        qos,
        state.partition(" ")[0],
        start,
        end,
        seconds,
        # A requeued job that is cancelled while it waits still has the resources of its earlier run.
        allocation(tres if start else ""),
        end - start - seconds if start and end and end - start > seconds else 0,
        gpus_requested(columns["ReqTRES"]) if "ReqTRES" in columns else None,
        raw_id,
        False,
        columns,
        int(submit) if submit.isdigit() else 0,
        start is not None and not ended.isdigit(),
    )


def _step(cells: Sequence[str], columns: Mapping[str, str]) -> Step:
    job, _, step = cells[0].partition(".")
    gpus = allocation(cells[_STANDARD_COLUMNS.index("AllocTRES")]).gpus
    return Step(job, step, gpus, gpu_utilization(columns.get("TRESUsageInTot", ""), gpus), columns)
