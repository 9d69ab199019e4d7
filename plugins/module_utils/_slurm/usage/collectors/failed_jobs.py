"""The GPU time of jobs that failed, timed out or ran out of memory."""

import itertools
from typing import Dict

from ..amounts import Amount, hours
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..records import FAILED_STATES, Source


class FailedJobs(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        # Days in the store's first format have their failed jobs here, and no states in the shared ledger.
        self._failed = Ledger(["account", "state"], query.price_changes())

    def figure(self) -> str:
        return "failed"

    def save(self) -> object:
        return self._failed.save()

    def load(self, span: Span) -> None:
        self._failed.load(span.figures[self.figure()], span.day, span.is_first, self.query.accounts)

    def result(self, source: Source) -> Dict[str, object]:
        amounts = {state: Amount(self.query.rates) for state in ("", *FAILED_STATES)}
        for (state,), use in itertools.chain(self.ledger.uses(["state"], FAILED_STATES), self._failed.uses(["state"])):
            for name in ("", state or ""):
                if use.gpu_type is None:
                    amounts[name].jobs += use.jobs
                else:
                    amounts[name].add(use, count_jobs=False)
        rows = {
            state: {"jobs": amount.jobs, "gpu_hours": hours(amount.gpu_seconds), "cost": amount.gpu_cost()}
            for state, amount in amounts.items()
        }
        total = rows.pop("")
        if "State" in source.lacks or (source.gpus_tracked is False and not self._has_gpu_time()):
            return {"waste": {**dict.fromkeys(total), "by_state": {}}}
        return {"waste": {**total, "by_state": rows}}

    def _has_gpu_time(self) -> bool:
        return any(use.gpu_type is not None and use.seconds for _, use in self.ledger.uses([]))
