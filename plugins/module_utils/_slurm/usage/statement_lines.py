"""Each account's lines on a statement: by user, by price and by job."""

import collections
import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, DefaultDict, Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._rates import Rates
from .amounts import Amount, ResourceTime, Seconds, hours, rounded_to_add_up
from .collector import Query
from .ledger import USAGE_FIELDS, Ledger
from .period import ONE_DAY
from .records import NODE_FAILURE_STATES, JobRun, Record

MAX_JOB_LINES = 500_000
Row = Dict[str, Any]


class _Item(NamedTuple):
    partition: str
    resource: str
    gpu_type: str
    since: datetime.date
    factors: str  # why the price differs from the list price
    price: Optional[Decimal]


def statement_lines(ledger: Ledger, rates: Optional[Rates], first: datetime.date) -> Dict[str, Row]:
    """Return each account's usage by user and by price. Both lists add up to the account's rounded cost."""
    users: DefaultDict[str, Dict[str, Amount]] = collections.defaultdict(dict)
    items: DefaultDict[str, Dict[_Item, Seconds]] = collections.defaultdict(dict)
    failures: DefaultDict[str, Amount] = collections.defaultdict(lambda: Amount(rates))
    for (user,), use in ledger.uses(["user"]):
        if (user or "") not in users[use.account]:
            users[use.account][user or ""] = Amount(rates)
        users[use.account][user or ""].add(use, count_jobs=use.gpu_type is None)
        if use.state in NODE_FAILURE_STATES:
            failures[use.account].add(use, count_jobs=use.gpu_type is None)
        # Under a price for billing units, the CPUs and GPUs have no lines of their own.
        by_billing = rates and rates.on(use.day).prices(use.partition).billing_hour is not None
        for resource, seconds, price in use.charges(rates):
            if not by_billing or resource == "billing" or price is None:
                since = _in_force_since(rates, use, resource, first)
                item = _Item(use.partition, resource, use.gpu_type or "", since, _factor_text(rates, use), price)
                items[use.account][item] = items[use.account].get(item, 0) + seconds
    lines = {account: _account_lines(users[account], items[account], rates) for account in users}
    for account, lost in failures.items():
        figures = {"jobs": lost.jobs, "cpu_hours": hours(lost.cpu_seconds), "gpu_hours": hours(lost.gpu_seconds)}
        lines[account]["node_failures"] = {**figures, "charge": rates and f"{lost.money(2):f}"}
    return lines


def job_lines(records: Iterable[Record], query: Query) -> Dict[str, List[Row]]:
    """Return each account's runs. A run may come in several parts, oldest first, such as one for each day."""
    runs: Dict[Tuple[str, int], Tuple[Row, Amount]] = {}
    accounts: DefaultDict[str, List[Row]] = collections.defaultdict(list)
    changes = query.price_changes()
    for run in records:
        if not (isinstance(run, JobRun) and run.allocated.cpus and query.counts(run.account)):
            continue
        if run.key not in runs:
            if len(runs) == MAX_JOB_LINES:
                raise InputError(
                    f"The period has more than the limit of {MAX_JOB_LINES:,} jobs for statement_jobs. "
                    "Choose accounts with accounts (report_accounts), or give a shorter period."
                )
            names = {"job": run.id, "user": run.user, "partition": run.partition, "qos": run.qos}
            runs[run.key] = {**names, "start": query.zone.text(run.start or 0), "hours": 0}, Amount(query.rates)
            accounts[run.account].append(runs[run.key][0])
        row, amount = runs[run.key]
        row.update(state=run.state, end=run.end, hours=row["hours"] + run.seconds)
        ledger = Ledger(USAGE_FIELDS, changes)
        ledger.add(run)
        for _, use in ledger.uses([]):
            amount.add(use, count_jobs=False)
    for row, amount in runs.values():
        row.update(amount.as_dict(), end=query.zone.text(row["end"]), hours=hours(row["hours"]))
        del row["jobs"]
    return {account: sorted(rows, key=lambda row: (row["start"], row["job"])) for account, rows in accounts.items()}


def _account_lines(by_user: Dict[str, Amount], by_item: Dict[_Item, Seconds], rates: Optional[Rates]) -> Row:
    total = Amount(rates)
    for amount in by_user.values():
        total.include(amount)

    def charged(costs: Sequence[Fraction]) -> List[Optional[str]]:
        return [rates and f"{one:f}" for one in rounded_to_add_up(costs, total.money(2))]

    names, items = sorted(by_user), sorted(by_item, key=lambda item: item[:-1])
    costs = [Fraction(item.price or 0) * by_item[item] / 3600 for item in items]
    return {
        "users": [
            {
                "user": name,
                "jobs": by_user[name].jobs,
                "cpu_hours": hours(by_user[name].cpu_seconds),
                "gpu_hours": hours(by_user[name].gpu_seconds),
                "charge": charge,
            }
            for name, charge in zip(names, charged([by_user[name].exact() for name in names]))
        ],
        "items": [
            {
                "partition": item.partition,
                "resource": item.resource,
                "gpu_type": item.gpu_type or None,
                "since": str(item.since),
                "factors": item.factors,
                "price": None if item.price is None else f"{item.price:f}",
                "hours": hours(by_item[item]),
                "charge": None if item.price is None else charge,
            }
            for item, charge in zip(items, charged(costs))
        ],
    }


def _factor_text(rates: Optional[Rates], use: ResourceTime) -> str:
    factors = rates and rates.on(use.day).factors
    if not factors or not any(factors):
        return ""
    if use.state in factors.free_states:
        return f"{use.state} is free"
    named = (
        (f"QOS {use.qos}", factors.qos.get(use.qos.lower())),
        ("account", factors.accounts.get(use.account.lower())),
    )
    return ", ".join(f"{name} x {factor:f}" for name, factor in named if factor not in (None, 1))


def _in_force_since(rates: Optional[Rates], use: ResourceTime, resource: str, first: datetime.date) -> datetime.date:
    """Return the first day in the period from which the resource's price stayed the same until the day of `use`."""

    def prices(day: datetime.date) -> List[Optional[Decimal]]:
        return [one.price for one in use._replace(day=day).charges(rates) if one.resource == resource]

    for change in reversed(rates.change_dates() if rates else []):
        if first < change <= use.day and prices(change - ONE_DAY) != prices(use.day):
            return change
    return first
