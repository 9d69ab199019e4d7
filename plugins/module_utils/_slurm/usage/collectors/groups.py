"""The usage for each combination of `group_by`."""

from typing import Dict

from ..collector import Collector, Query, Span
from ..ledger import Ledger, price_fields
from ..ranking import rank
from ..records import JobRun, Source

GROUPS = ("account", "user", "partition", "qos", "gpu_type", "day")


class Groups(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        # The shared ledger has every group except the day.
        self._daily = Ledger([*query.group_by, *price_fields(query.rates)]) if "day" in query.group_by else None

    def add(self, run: JobRun) -> None:
        if self._daily:
            self._daily.add_by_day(run, self.query.zone)

    def load(self, span: Span) -> None:
        if self._daily:
            self._daily.load_usage_of_day(span.figures["usage"], span.day, self.query.accounts)

    def needs_days(self) -> bool:
        return self._daily is not None

    def result(self, source: Source) -> Dict[str, object]:
        groups = rank(self._daily or self.ledger, self.query.group_by, self.query.rates, self.query.max_rows)
        return {"groups": groups.rows, "omitted": {"groups": groups.omitted}}
