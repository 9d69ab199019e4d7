"""One pass over the records, and every table of the result."""

import collections
from decimal import Decimal
from typing import Any, Counter, Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, hours
from .job_list import JobList
from .ledger import Key, Ledger, add_by_day
from .records import Record, Source, Step
from .waste import Failures, IdleGpus
from .zone import Zone

GROUPS = ("account", "user", "partition", "qos", "gpu_type", "day")

Row = Dict[str, Any]


class Question(NamedTuple):
    group_by: Sequence[str] = ("account",)
    rates: Optional[Rates] = None
    job_ids: Sequence[str] = ()
    low_gpu_utilization: int = 10
    max_rows: int = 500


def summarize(source: Source, question: Question, zone: Zone) -> Dict[str, Any]:
    jobs = JobList(question.job_ids)
    tally = _Tally(question, zone)
    tally.read(jobs.pick(source.records) if question.job_ids else source.records)
    result = tally.tables(source)
    if question.job_ids:
        result["jobs"] = jobs.rows[: question.max_rows or None]
        result["omitted"]["jobs"] = len(jobs.rows) - len(result["jobs"])
    notes = [*source.notes, *jobs.notes()]
    if "account" in source.lacks:
        notes.append("The export has no Account column, so all usage is under one account without a name.")
    return {**result, "gpus_tracked": source.gpus_tracked, "notes": notes}


class _Tally:
    def __init__(self, question: Question, zone: Zone) -> None:
        self._question, self._rates, self._zone = question, question.rates, zone
        self._whole = Ledger(["account", "user", *question.group_by])
        self._days = Ledger([])
        self._groups = Ledger(question.group_by) if "day" in question.group_by else self._whole
        self._suspended_gpu_seconds: Counter[str] = collections.Counter()
        self._failures = Failures()
        self._idle = IdleGpus(question.low_gpu_utilization)

    def read(self, records: Iterable[Record]) -> None:
        daily = [self._days] if self._groups is self._whole else [self._days, self._groups]
        for record in records:
            if isinstance(record, Step):
                self._idle.add_step(record)
                continue
            self._idle.add_run(record)
            if record.allocated.cpus and (record.seconds or not record.repeat):
                self._whole.add(record, record.seconds)
                add_by_day(daily, record, self._zone)
                self._failures.add(record)
                if record.suspended:
                    self._suspended_gpu_seconds[record.account] += record.suspended * record.allocated.gpus

    def tables(self, source: Source) -> Dict[str, Any]:
        total = self._whole.amounts([], self._rates).get((), Amount(self._rates))
        accounts = self._accounts()
        charge = sum((Decimal(row["charge"] or 0) for row in accounts), Decimal("0.00"))
        capped = {
            "users": self._rows(self._whole, ["user"], self._question.max_rows),
            "days": self._rows(self._days, ["day"], self._question.max_rows),
            "groups": self._rows(self._groups, self._question.group_by, self._question.max_rows),
        }
        waste_known = "state" not in source.lacks and (source.gpus_tracked is not False or total.gpu_seconds > 0)
        return {
            "currency": self._rates and self._rates.currency,
            "totals": {
                **total.as_dict(),
                "charge": self._rates and f"{charge:f}",
                "suspended_gpu_hours": hours(sum(self._suspended_gpu_seconds.values())),
            },
            "accounts": accounts,
            "gpu_types": [row for row in self._rows(self._whole, ["gpu_type"])[0] if row["gpu_type"]],
            "partitions": self._rows(self._whole, ["partition"])[0],
            **{name: rows for name, (rows, _) in capped.items()},
            "omitted": {name: omitted for name, (_, omitted) in capped.items()},
            "unpriced": self._unpriced(),
            "waste": {**self._failures.as_dict(self._rates, waste_known), "low_utilization": self._idle.as_dict()},
        }

    def _rows(self, ledger: Ledger, by: Sequence[str], limit: int = 0) -> Tuple[List[Row], int]:
        """The largest first, or by day; and how many are left out: the smallest, or the earliest days."""
        amounts = ledger.amounts(by, self._rates)
        keys = sorted(amounts, key=lambda key: (amounts[key].size(), _names(key)))
        if "day" in by:
            position = by.index("day")
            keys = sorted(keys, key=lambda key: key[position] or "", reverse=True)[: limit or None]
            keys.sort(key=lambda key: key[position] or "")
        rows = [{**dict(zip(by, key)), **amounts[key].as_dict()} for key in keys[: limit or None]]
        return rows, len(amounts) - len(rows)

    def _accounts(self) -> List[Row]:
        by_type: Dict[Optional[str], Dict[str, float]] = {}
        for (account, gpu_type), amount in self._whole.amounts(["account", "gpu_type"], None).items():
            if gpu_type:
                by_type.setdefault(account, {})[gpu_type] = hours(amount.gpu_seconds)
        amounts = self._whole.amounts(["account"], self._rates)
        return [
            {
                "account": key[0],
                **amounts[key].as_dict(),
                "charge": self._rates and f"{amounts[key].money(2):f}",
                "suspended_gpu_hours": hours(self._suspended_gpu_seconds[key[0] or ""]),
                "gpu_hours_by_type": dict(sorted(by_type.get(key[0], {}).items())),
            }
            for key in sorted(amounts, key=lambda key: (amounts[key].size(), _names(key)))
        ]

    def _unpriced(self) -> List[Row]:
        seconds: Dict[Key, int] = {}
        for key, use in self._whole.uses(["partition", "gpu_type"]):
            if use.seconds and use.price(self._rates) is None:
                seconds[key] = seconds.get(key, 0) + use.seconds
        return [
            {"partition": key[0], "resource": "gpu" if key[1] else "cpu", "gpu_type": key[1], "hours": hours(amount)}
            for key, amount in sorted(seconds.items(), key=lambda item: _names(item[0]))
        ]


def _names(key: Key) -> List[str]:
    return [name or "" for name in key]
