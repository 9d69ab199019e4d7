"""The records that every source of accounting data yields: runs of jobs, each followed by its steps."""

import functools
import re
from types import MappingProxyType
from typing import FrozenSet, Iterator, List, Mapping, NamedTuple, Optional, Tuple, Union

from ..._errors import ParseError
from ..._rates import UNFINISHED_STATES
from ..gres import SHARED, gpus_in_tres, parse_count, parse_tres, typed_counts
from ..times import duration_seconds

FAILED_STATES = ("FAILED", "TIMEOUT", "OUT_OF_MEMORY")
NODE_FAILURE_STATES = ("NODE_FAIL", "BOOT_FAIL")
_UNFINISHED = frozenset(UNFINISHED_STATES)
_GPU_UTILIZATION = re.compile(r"gres/gpuutil=([0-9.]+[KM]?)", re.IGNORECASE)
_MEMORY = re.compile(r"[0-9]+(\.[0-9]+)?[kmgtp]?")
# Two numbers are not accepted: a spreadsheet may have removed the seconds, and hours would be misread as minutes.
_TIME_LIMIT = re.compile(r"[0-9]{1,9}|(?:\d+-)?\d+:\d+:\d+")
_TRES = re.compile(r"[^=,]+=-?[0-9][0-9.]*[A-Za-z]?(,[^=,]+=-?[0-9][0-9.]*[A-Za-z]?)*")


class Column(NamedTuple):
    """A sacct column that a collector needs. Each record has the column's text in `columns`, under its name.

    The text is empty if an export lacks the column. A time is in a format that `parse_time` reads, and a duration from
    JSON is in seconds. Never request a free-text column such as JobName, because it may contain a line break.
    """

    name: str  # as in sacct --format
    json_path: Tuple[str, ...] = ()  # the path to the value in a job or step of sacct --json
    of_steps: bool = False  # whether steps must be read, which makes a query several times slower
    tres: str = ""  # if set, the column is requested only if AccountingStorageTRES has this TRES


class Allocation(NamedTuple):
    cpus: int
    nodes: int
    gpus: int
    gpu_types: Tuple[Tuple[str, int], ...]
    memory_mb: int = 0
    # Shards and MPS. `("a100/8", 3)` is three eighths of an A100. `("shard:a100/0", 3)` is 3 shards of unknown size.
    shares: Tuple[Tuple[str, int], ...] = ()
    billing: int = 0


class JobRun(NamedTuple):
    """One execution of a job. A requeued job has several runs, and a job that never started has no CPUs."""

    id: str
    account: str
    user: str
    partition: str
    qos: str
    state: str
    start: Optional[int]
    end: Optional[int]
    seconds: int  # from start to end, minus the time suspended
    allocated: Allocation
    suspended: int = 0  # seconds
    gpus_requested: Optional[int] = None
    raw_id: str = ""  # the numeric id, which array tasks and heterogeneous components also have
    repeat: bool = False  # the run was seen before, so `seconds` is only the additional time
    columns: Mapping[str, str] = MappingProxyType({})
    # Only slurmdbd provides `submit`, `is_open` and `marks`.
    submit: int = 0
    is_open: bool = False  # no end is recorded, and `end` is the time of the query
    began_earlier: bool = False  # the run started before `start` and was clipped
    goes_on: bool = False  # the run continued after `end` and was clipped
    marks: Tuple[Tuple[int, int], ...] = ()  # for a suspended run: timestamps, each with the run time until then
    seconds_outside: int = 0  # the run time that clipping removed
    overlap: int = 0  # for a resized job: the seconds before `start` that its record shares with the previous record
    is_kept: bool = False  # the run is from the store, because slurmdbd has lost it or now has less of it

    @property
    def key(self) -> Tuple[str, int]:
        """The job id and submit time, which identify a run in slurmdbd."""
        return self.raw_id, self.submit

    @property
    def outcome(self) -> str:
        """The state of a job that did not complete. It is empty for the others, so that they share one sum."""
        return self.state if self.state in _UNFINISHED else ""

    def clipped(self, start: int, end: int, seconds: int, suspended: int) -> "JobRun":
        return self._replace(
            start=start,
            end=end,
            seconds=seconds,
            suspended=suspended,
            began_earlier=self.began_earlier or start != self.start,
            goes_on=self.goes_on or end != self.end,
            seconds_outside=self.seconds - seconds,
        )


class Step(NamedTuple):
    job: str
    id: str
    gpus: int
    gpu_utilization: Optional[float]  # per cent, for each GPU
    columns: Mapping[str, str]


Record = Union[JobRun, Step]


class Source(NamedTuple):
    records: Iterator[Record]
    notes: List[str]  # complete only after `records` is consumed
    lacks: FrozenSet[str] = frozenset()  # the sacct columns that the source does not have
    gpus_tracked: Optional[bool] = None


@functools.lru_cache(maxsize=1 << 13)
def allocation(text: str) -> Allocation:
    if text and not _TRES.fullmatch(text):
        raise ParseError(f'"{text[:80]}" is not a list of resources such as cpu=8,gres/gpu=2.')
    tres = parse_tres(text.lower())
    gpus = gpus_in_tres(tres)
    cpus, nodes, billing = (max(0, parse_count(tres.get(name, "0"))) for name in ("cpu", "node", "billing"))
    memory = tres.get("mem", "0")
    memory_mb = parse_count(memory) >> (0 if memory.isdigit() else 20) if _MEMORY.fullmatch(memory) else 0
    shares = tuple(
        (f"{name}:{gpu_type}/0", count) for name in SHARED for gpu_type, count in typed_counts(tres, name).items()
    )
    return Allocation(cpus, nodes, sum(gpus.values()), tuple(sorted(gpus.items())), memory_mb, shares, billing)


def gpus_requested(text: str) -> Optional[int]:
    """Every job requests CPUs, so an empty request means that it is not recorded yet, or at all."""
    return allocation(text).gpus if text else None


def gpu_utilization(usage: str, gpus: int) -> Optional[float]:
    """Return the percentage per GPU from a step's TRESUsageInTot, which is the sum over all the step's GPUs."""
    match = _GPU_UTILIZATION.search(usage) if gpus else None
    return min(100.0, _percentage(match.group(1)) / gpus) if match else None


_percentage = functools.lru_cache(maxsize=1 << 10)(parse_count)


@functools.lru_cache(maxsize=1 << 12)
def limit_seconds(text: str) -> int:
    """Return the time limit in seconds, or 0 if there is none. A plain number comes from JSON and is in minutes."""
    return duration_seconds(text, _TIME_LIMIT) or 0


def has_ended(run: JobRun) -> bool:
    """Return whether the run ended in the period and is seen for the first time."""
    is_over = not (run.goes_on or run.is_open or run.state in ("RUNNING", "SUSPENDED"))
    return is_over and not run.repeat and run.allocated.cpus > 0


def seconds_before(run: JobRun, instant: int) -> int:
    """Return the run time before `instant`. Between marks, suspended time is assumed to be spread evenly."""
    start, end = run.start or 0, run.end or 0
    if instant <= start:
        return 0
    if instant >= end:
        return run.seconds
    before, after = 0, run.seconds
    for mark, seconds in run.marks:
        if mark > instant:
            end, after = mark, seconds
            break
        start, before = mark, seconds
    return before + (after - before) * (instant - start) // (end - start)
