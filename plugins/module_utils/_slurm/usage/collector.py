"""What a usage figure is made of. Each is a file in collectors/ and a line in registry.py."""

import datetime
from typing import Any, Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Sequence, Type, TypeVar

from ..._rates import Rates
from .ledger import Ledger, PriceChange
from .records import Column, Record, Run, Source
from .zone import Zone


class Query(NamedTuple):
    group_by: Sequence[str]
    rates: Optional[Rates]
    job_ids: Sequence[str]
    low_gpu_utilization: int
    max_rows: int
    zone: Zone
    accounts: Optional[FrozenSet[str]] = None  # only these count
    steps: bool = True  # whether they may be read
    day: Optional[datetime.date] = None  # where all is of one day, which is to be saved

    def price_changes(self) -> List[PriceChange]:
        days = self.rates.change_dates() if self.rates else []
        return [PriceChange(self.zone.midnight(day), day) for day in days]

    def counts(self, account: str) -> bool:
        return self.accounts is None or account in self.accounts


class Span(NamedTuple):
    """The saved figures of a day, of a part of one, or of a month with one price list. Spans come in their order."""

    day: datetime.date  # its first
    is_first: bool  # the period begins with it. A day may come in several spans, each with other jobs
    figures: Mapping[str, Any]  # by `Collector.figure`; `usage` has the rows of the shared ledger


_Other = TypeVar("_Other", bound="Collector")


class Collector:
    """Sees each record once, from slurmdbd or an export alike, and keeps sums rather than records.

    With a store, it sees each day's records once, and later only what it saved of them.
    """

    is_billed = True  # False keeps a gap in the store out of the bill's notes: its result then tells of that
    others: Sequence["Collector"] = ()

    def __init__(self, query: Query, ledger: Ledger) -> None:
        """All collectors share `ledger`: the usage by account, user and QOS, whole when `result` is called."""
        self.query = query
        self.ledger = ledger

    def other(self, kind: Type[_Other]) -> Optional[_Other]:
        """A collector of this query that stands earlier in the registry, and so has given its result."""
        return next((collector for collector in self.others if isinstance(collector, kind)), None)

    def is_wanted(self) -> bool:
        """False leaves it, its columns and its keys out of this query."""
        return True

    def columns(self) -> Sequence[Column]:
        """What it needs of sacct beyond the columns that every query has."""
        return ()

    def add(self, run: Run) -> None:
        """A run that held CPUs in the period."""

    def add_record(self, record: Record) -> None:
        """For one that has `columns`: every run, also one that never started, and its steps if a column asks."""

    def figure(self) -> str:
        """The name that the store keeps `save` under. Give a new one when the shape or the meaning changes.

        A stored day that lacks it is read again. Where Slurm has purged such a day, or a collector that adds records
        has no name, its name and columns are in `Source.lacks`, and a note says so.
        """
        return ""

    def save(self) -> object:
        """What was added and loaded, as JSON: by account, with no money, and such that spans can be joined."""
        return None

    def load(self, span: Span) -> None:
        """Join a span, of those accounts that the query counts."""

    def needs_days(self) -> bool:
        """Whether `load` cannot do with a whole month as one span."""
        return False

    def result(self, source: Source) -> Dict[str, object]:
        """Its keys of the module's result. Mappings that several collectors give under one key are joined."""
        raise NotImplementedError

    def notes(self, source: Source) -> List[str]:
        """Why its figures may be incomplete. They name no account, user or job, since every statement has them."""
        return []
