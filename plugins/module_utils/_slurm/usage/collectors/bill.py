"""The period's total, each account's charge, and the usage by GPU type, partition and user."""

import collections
from decimal import Decimal
from typing import Counter, Dict, List, Optional

from ..amounts import Amount, hours
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..ranking import largest_first, rank
from ..records import JobRun, Source


class Bill(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._suspended_gpu_seconds: Counter[str] = collections.Counter()
        self._changes = [change.instant for change in query.price_changes()]
        self._estimated = 0

    def add(self, run: JobRun) -> None:
        if run.suspended:
            self._suspended_gpu_seconds[run.account] += run.suspended * run.allocated.gpus
            if not run.marks and any((run.start or 0) < instant < (run.end or 0) for instant in self._changes):
                self._estimated += 1

    def figure(self) -> str:
        return "suspended_gpus"

    def save(self) -> object:
        return self._suspended_gpu_seconds

    def load(self, span: Span) -> None:
        saved = span.figures[self.figure()]
        self._suspended_gpu_seconds.update({name: saved[name] for name in saved if self.query.counts(name)})

    def result(self, source: Source) -> Dict[str, object]:
        rates = self.query.rates
        accounts = self.ledger.amounts(["account"], rates)
        charge = sum((amount.money(2) for amount in accounts.values()), Decimal("0.00"))
        total = Amount(rates)
        for amount in accounts.values():
            total.include(amount)
        by_type = self._gpu_hours_by_type()
        users = rank(self.ledger, ["user"], rates, self.query.max_rows)
        return {
            "currency": rates and rates.currency,
            "totals": {
                **total.as_dict(),
                "charge": rates and f"{charge:f}",
                "suspended_gpu_hours": hours(sum(self._suspended_gpu_seconds.values())),
            },
            "accounts": [
                {
                    "account": key[0],
                    **accounts[key].as_dict(),
                    "charge": rates and f"{accounts[key].money(2):f}",
                    "suspended_gpu_hours": hours(self._suspended_gpu_seconds[key[0] or ""]),
                    "gpu_hours_by_type": dict(sorted(by_type.get(key[0], {}).items())),
                }
                for key in largest_first(accounts)
            ],
            "gpu_types": self._gpu_types(),
            "partitions": rank(self.ledger, ["partition"], rates).rows,
            "users": users.rows,
            "omitted": {"users": users.omitted},
        }

    def notes(self, source: Source) -> List[str]:
        notes = []
        if "Account" in source.lacks:
            notes.append("The export has no Account column, so all usage is under one account without a name.")
        if self._estimated:
            notes.append(
                f"Suspended jobs that cross a price change have an estimated share at each price: {self._estimated}. "
                "An export does not say when a job was suspended."
            )
        return notes

    def _gpu_types(self) -> List[Dict[str, object]]:
        amounts = self.ledger.amounts(["gpu_type"], self.query.rates)
        ordered = ((key[0], amounts[key]) for key in largest_first(amounts) if key[0])
        return [{"gpu_type": name, **amount.as_dict(), "cost": amount.gpu_cost()} for name, amount in ordered]

    def _gpu_hours_by_type(self) -> Dict[Optional[str], Dict[str, float]]:
        by_account: Dict[Optional[str], Dict[str, float]] = {}
        for (account, gpu_type), amount in self.ledger.amounts(["account", "gpu_type"], None).items():
            if gpu_type:
                by_account.setdefault(account, {})[gpu_type] = hours(amount.gpu_seconds)
        return by_account
