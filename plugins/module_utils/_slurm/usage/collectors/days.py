"""The usage of each day."""

from typing import Dict

from ..collector import Collector, Query
from ..ledger import Ledger
from ..ranking import rank
from ..records import Run, Source


class Days(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._days = Ledger([])

    def add(self, run: Run) -> None:
        self._days.add_by_day(run, self.query.zone)

    def result(self, source: Source) -> Dict[str, object]:
        days = rank(self._days, ["day"], self.query.rates, self.query.max_rows)
        return {"days": days.rows, "omitted": {"days": days.omitted}}
