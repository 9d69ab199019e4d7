"""The usage of each day."""

from typing import Dict

from ..collector import Collector, Query, Span
from ..ledger import Ledger, price_fields
from ..ranking import rank
from ..records import JobRun, Source
from ..zone import parse_day


class Days(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._days = Ledger(price_fields(query.rates))

    def add(self, run: JobRun) -> None:
        # For a single day, the shared ledger already has the usage.
        if self.query.day is None:
            self._days.add_by_day(run, self.query.zone)

    def figure(self) -> str:
        return "days"

    def save(self) -> object:
        if self.query.day is not None:
            self._days = Ledger([])
            self._days.load_usage_of_day(self.ledger.save(), self.query.day, None)
        return self._days.save_by_day()

    def load(self, span: Span) -> None:
        if self.needs_days():
            self._days.load_usage_of_day(span.figures["usage"], span.day, self.query.accounts)
        else:
            for day, rows in span.figures[self.figure()].items():
                self._days.load_day(rows, parse_day(day))

    def needs_days(self) -> bool:
        # The saved figure is not split by account, which keeps a month's file small.
        return self.query.accounts is not None or bool(price_fields(self.query.rates))

    def result(self, source: Source) -> Dict[str, object]:
        days = rank(self._days, ["day"], self.query.rates, self.query.max_rows)
        return {"days": days.rows, "omitted": {"days": days.omitted}}
