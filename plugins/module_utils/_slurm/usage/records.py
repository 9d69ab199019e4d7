"""What every source of accounting data gives: runs of jobs, each followed by its steps."""

import functools
import re
from types import MappingProxyType
from typing import FrozenSet, Iterator, List, Mapping, NamedTuple, Optional, Tuple, Union

from ..._errors import ParseError
from ..gres import SHARED, gpus_in_tres, parse_count, parse_tres, typed_counts

FAILED_STATES = ("FAILED", "TIMEOUT", "OUT_OF_MEMORY")
_GPU_UTILIZATION = re.compile(r"gres/gpuutil=([0-9.]+[KM]?)", re.IGNORECASE)
_MEMORY = re.compile(r"[0-9]+(\.[0-9]+)?[kmgtp]?")
_TRES = re.compile(r"[^=,]+=-?[0-9][0-9.]*[A-Za-z]?(,[^=,]+=-?[0-9][0-9.]*[A-Za-z]?)*")


class Column(NamedTuple):
    """A column of sacct that a collector needs. Each record then has its text in `columns`, under its name.

    The text is empty where an export lacks the column. A time is in either form that `parse_time` reads, and from
    JSON a duration is in seconds. Never ask for what users write freely, such as JobName: it may hold a line break.
    """

    name: str  # as in sacct --format
    json_path: Tuple[str, ...] = ()  # the keys that lead to it in a job, or a step, of sacct --json
    of_steps: bool = False  # steps make a query several times slower, so they are read only for such a column
    tres: str = ""  # it is of use only for this TRES: slurmdbd is not asked unless AccountingStorageTRES has it


class Allocation(NamedTuple):
    cpus: int
    nodes: int
    gpus: int
    gpu_types: Tuple[Tuple[str, int], ...]
    memory_mb: int = 0
    # Shards and MPS. `("a100/8", 3)` is three eighths of an A100. `("shard:a100/0", 3)` is 3 shards of unknown size.
    shares: Tuple[Tuple[str, int], ...] = ()


class Run(NamedTuple):
    """One stay of a job on its nodes. A requeued job has several; one that never started has no CPUs."""

    id: str
    account: str
    user: str
    partition: str
    qos: str
    state: str
    start: Optional[int]
    end: Optional[int]
    seconds: int  # from start to end, less the time suspended
    allocated: Allocation
    suspended: int = 0  # seconds
    gpus_requested: Optional[int] = None
    raw_id: str = ""  # the plain number that an array task or a component also has
    repeat: bool = False  # seen before; `seconds` is only what it has run since
    columns: Mapping[str, str] = MappingProxyType({})
    # Only slurmdbd gives these two, and the marks.
    submit: int = 0
    is_open: bool = False  # no end is recorded, and `end` is the time of asking
    began_earlier: bool = False  # than `start`, to which it is clipped
    goes_on: bool = False  # after `end`
    marks: Tuple[Tuple[int, int], ...] = ()  # instants within a run that was suspended, each with its seconds so far
    seconds_outside: int = 0  # those that clipping took

    @property
    def key(self) -> Tuple[str, int]:
        """What slurmdbd tells runs apart by."""
        return self.raw_id, self.submit

    def clipped(self, start: int, end: int, seconds: int, suspended: int) -> "Run":
        return self._replace(
            start=start,
            end=end,
            seconds=seconds,
            suspended=suspended,
            began_earlier=start != self.start,
            goes_on=end != self.end,
            seconds_outside=self.seconds - seconds,
        )


class Step(NamedTuple):
    job: str
    id: str
    gpus: int
    gpu_utilization: Optional[float]  # per cent, for each GPU
    columns: Mapping[str, str]


Record = Union[Run, Step]


class Source(NamedTuple):
    records: Iterator[Record]
    notes: List[str]  # complete only when `records` is used up
    lacks: FrozenSet[str] = frozenset()  # the columns that it does not have, by sacct's names
    gpus_tracked: Optional[bool] = None


@functools.lru_cache(maxsize=1 << 13)
def allocation(text: str) -> Allocation:
    if text and not _TRES.fullmatch(text):
        raise ParseError(f'"{text[:80]}" is not a list of resources such as cpu=8,gres/gpu=2.')
    tres = parse_tres(text.lower())
    gpus = gpus_in_tres(tres)
    cpus, nodes = (parse_count(tres.get(name, "0")) for name in ("cpu", "node"))
    memory = tres.get("mem", "0")
    memory_mb = parse_count(memory) >> (0 if memory.isdigit() else 20) if _MEMORY.fullmatch(memory) else 0
    shares = tuple(
        (f"{name}:{gpu_type}/0", count) for name in SHARED for gpu_type, count in typed_counts(tres, name).items()
    )
    return Allocation(cpus, nodes, sum(gpus.values()), tuple(sorted(gpus.items())), memory_mb, shares)


def gpus_requested(text: str) -> Optional[int]:
    """Every job requests CPUs, so an empty request is one that is not recorded, or not yet."""
    return allocation(text).gpus if text else None


def gpu_utilization(usage: str, gpus: int) -> Optional[float]:
    """From a step's TRESUsageInTot, where Slurm adds up the percentages of all its GPUs."""
    match = _GPU_UTILIZATION.search(usage) if gpus else None
    return min(100.0, _percentage(match.group(1)) / gpus) if match else None


_percentage = functools.lru_cache(maxsize=1 << 10)(parse_count)


def has_ended(run: Run) -> bool:
    """Whether it ran and ended in the period, and is seen for the first time."""
    is_over = not (run.goes_on or run.is_open or run.state in ("RUNNING", "SUSPENDED"))
    return is_over and not run.repeat and run.allocated.cpus > 0


def seconds_before(run: Run, instant: int) -> int:
    """The part of a run's seconds before an instant. Between its marks, suspended time is taken as spread evenly."""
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
