"""The interface of a usage figure. Each collector is a file in collectors/ and a line in registry.py."""

import datetime
from typing import Any, Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Sequence, Type, TypeVar

from ..._rates import Rates
from .ledger import Ledger, PriceChange
from .records import Column, JobRun, Record, Source
from .zone import Zone


class Query(NamedTuple):
    group_by: Sequence[str]
    rates: Optional[Rates]
    job_ids: Sequence[str]
    low_gpu_utilization: int
    max_rows: int
    zone: Zone
    accounts: Optional[FrozenSet[str]] = None  # count only these accounts; None means all
    steps: bool = True  # whether job steps may be read
    day: Optional[datetime.date] = None  # set when the query covers exactly one day that will be stored

    def price_changes(self) -> List[PriceChange]:
        days = self.rates.change_dates() if self.rates else []
        return [PriceChange(self.zone.midnight(day), day) for day in days]

    def counts(self, account: str) -> bool:
        return self.accounts is None or account in self.accounts


class Span(NamedTuple):
    """The saved figures of a day, a part of a day, or months with one price list. Spans are loaded oldest first."""

    day: datetime.date  # the first day of the span
    is_first: bool  # whether the period begins with this span; one day may have several spans with different jobs
    figures: Mapping[str, Any]  # by `Collector.figure`; `usage` has the rows of the shared ledger


_Other = TypeVar("_Other", bound="Collector")


class Collector:
    """Sees each record once, from slurmdbd or an export, and keeps sums rather than records.

    With a store, a collector sees each day's records once. Later runs load the sums that it saved.
    """

    is_billed = True  # if False, the collector reports gaps in the store in its own result, not in the bill's notes
    others: Sequence["Collector"] = ()

    def __init__(self, query: Query, ledger: Ledger) -> None:
        """All collectors share `ledger`, the usage by account, user and QOS. It is complete when `result` runs."""
        self.query = query
        self.ledger = ledger

    def other(self, kind: Type[_Other]) -> Optional[_Other]:
        """Return a collector that is earlier in the registry, whose `result` has therefore already run."""
        return next((collector for collector in self.others if isinstance(collector, kind)), None)

    def is_wanted(self) -> bool:
        """Return False to leave this collector, its columns and its result keys out of the query."""
        return True

    def columns(self) -> Sequence[Column]:
        """Return the sacct columns that this collector needs in addition to the standard columns."""
        return ()

    def add(self, run: JobRun) -> None:
        """Add a run that held CPUs in the period."""

    def add_record(self, record: Record) -> None:
        """Add any run, started or not, or a step if a column needs steps. Called only if `columns` is not empty."""

    def figure(self) -> str:
        """Return the key under which the store keeps `save`. Use a new key when the format or meaning changes.

        A stored day without this key is read again. If Slurm has purged that day, or a collector with columns has no
        key, then `Source.lacks` has the collector's key and columns, and a note reports the gap.
        """
        return ""

    def save(self) -> object:
        """Return the sums as JSON. They must be by account, contain no money, and be mergeable across spans."""
        return None

    def load(self, span: Span) -> None:
        """Merge a saved span, keeping only the accounts that the query counts."""

    def needs_days(self) -> bool:
        """Return True if `load` needs a span for each day rather than one span for a month."""
        return False

    def result(self, source: Source) -> Dict[str, object]:
        """Return this collector's keys of the module result. Mappings from several collectors are merged by key."""
        raise NotImplementedError

    def notes(self, source: Source) -> List[str]:
        """Explain gaps in the figures. Every statement shows these notes, so never name an account, user or job."""
        return []
