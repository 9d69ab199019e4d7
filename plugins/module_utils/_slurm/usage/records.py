"""What every source of accounting data gives: runs of jobs, each followed by its steps."""

import functools
import re
from typing import FrozenSet, Iterator, List, NamedTuple, Optional, Tuple, Union

from ..._errors import ParseError
from ..gres import gpus_in_tres, parse_count, parse_tres

_GPU_UTILIZATION = re.compile(r"gres/gpuutil=([0-9.]+[KM]?)", re.IGNORECASE)
_TRES = re.compile(r"[^=,]+=-?[0-9][0-9.]*[A-Za-z]?(,[^=,]+=-?[0-9][0-9.]*[A-Za-z]?)*")


class Allocation(NamedTuple):
    cpus: int
    nodes: int
    gpus: int
    gpu_types: Tuple[Tuple[str, int], ...]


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


class Step(NamedTuple):
    job: str
    id: str
    gpus: int
    gpu_utilization: Optional[float]  # per cent, for each GPU


Record = Union[Run, Step]


class Source(NamedTuple):
    records: Iterator[Record]
    notes: List[str]  # complete only when `records` is used up
    lacks: FrozenSet[str] = frozenset()  # the fields of Run that it cannot fill
    gpus_tracked: Optional[bool] = None


@functools.lru_cache(maxsize=1 << 13)
def allocation(text: str) -> Allocation:
    if text and not _TRES.fullmatch(text):
        raise ParseError(f'"{text[:80]}" is not a list of resources such as cpu=8,gres/gpu=2.')
    tres = parse_tres(text.lower())
    gpus = gpus_in_tres(tres)
    cpus, nodes = (parse_count(tres.get(name, "0")) for name in ("cpu", "node"))
    return Allocation(cpus, nodes, sum(gpus.values()), tuple(sorted(gpus.items())))


def gpus_requested(text: str) -> Optional[int]:
    """Every job requests CPUs, so an empty request is one that is not recorded, or not yet."""
    return allocation(text).gpus if text else None


def gpu_utilization(usage: str, gpus: int) -> Optional[float]:
    """From a step's TRESUsageInTot, where Slurm adds up the percentages of all its GPUs."""
    match = _GPU_UTILIZATION.search(usage)
    return min(100.0, parse_count(match.group(1)) / gpus) if match and gpus else None


def seconds_before(run: Run, instant: int) -> int:
    """The part of a run's seconds before an instant. Suspended time is taken as spread evenly over the run."""
    start, end = run.start or 0, run.end or 0
    if instant <= start:
        return 0
    return run.seconds if instant >= end else run.seconds * (instant - start) // (end - start)
