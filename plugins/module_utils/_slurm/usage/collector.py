"""What a usage figure is made of. Each is a file in collectors/ and a line in registry.py."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._rates import Rates
from .ledger import Ledger
from .records import Column, Record, Run, Source
from .zone import Zone


class Query(NamedTuple):
    group_by: Sequence[str]
    rates: Optional[Rates]
    job_ids: Sequence[str]
    low_gpu_utilization: int
    max_rows: int
    zone: Zone


class Collector:
    """Sees each record once, from slurmdbd or an export alike, and keeps sums rather than records."""

    def __init__(self, query: Query, ledger: Ledger) -> None:
        """All collectors share `ledger`: the usage by account, user and `group_by`, whole when `result` is called."""
        self.query = query
        self.ledger = ledger

    def is_wanted(self) -> bool:
        """False leaves it, its columns and its keys out of this query."""
        return True

    def columns(self) -> Sequence[Column]:
        """What it needs of sacct beyond the columns that every query has."""
        return ()

    def add(self, run: Run) -> None:
        """A run that held CPUs in the period."""

    def add_record(self, record: Record) -> None:
        """Every run, also one that never started, and after it its steps, if a column asks for steps."""

    def result(self, source: Source) -> Dict[str, object]:
        """Its keys of the module's result. Mappings that several collectors give under one key are joined."""
        raise NotImplementedError

    def notes(self, source: Source) -> List[str]:
        """Why its figures may be incomplete."""
        return []
