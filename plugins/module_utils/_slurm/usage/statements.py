"""Adds adjustments, departments and each account's statement lines to a bill."""

import collections
import datetime
from decimal import Decimal
from typing import AbstractSet, Any, DefaultDict, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._rates import Rates
from .amounts import Amount, hours, rounded_to_add_up
from .closed import Adjustment
from .ledger import Ledger
from .tree import ROOT, Tree

Row = Dict[str, Any]
_NOTHING = Decimal("0.00")


class _Item(NamedTuple):
    partition: str
    gpu_type: str  # empty for CPUs
    price: Optional[Decimal]


def add_adjustments(figures: Row, adjustments: Sequence[Adjustment], rates: Optional[Rates]) -> None:
    """Add the adjustments to the charges, because an account's charge is the amount that it must pay."""
    rows = {row["account"] or "": row for row in figures["accounts"]}
    for account in sorted({one.account for one in adjustments} - rows.keys()):
        idle = {"charge": "0.00", "suspended_gpu_hours": 0.0, "gpu_hours_by_type": {}}
        rows[account] = {"account": account or None, **Amount(rates).as_dict(), **idle}
    for row in (figures["totals"], *rows.values()):
        row["adjustment"] = rates and "0.00"
    for one in adjustments:
        for row in (figures["totals"], rows[one.account]):
            row.update({key: f"{Decimal(row[key]) + Decimal(one.charge):f}" for key in ("charge", "adjustment")})
    figures["accounts"] = list(rows.values())
    figures["adjustments"] = [{**one._asdict(), "account": one.account or None} for one in adjustments]


def departments(
    figures: Row, ledger: Ledger, rates: Optional[Rates], tree: Tree, branch: Optional[AbstractSet[str]]
) -> List[Row]:
    """Return a row for each account that has sub-accounts. The row sums the account and all its sub-accounts."""
    names = {parent for parent in tree.parents.values() if branch is None or parent in branch} - {"", ROOT}
    if not names:
        return []
    own = ledger.amounts(["account"], rates)
    amounts = {name: Amount(rates) for name in names}
    money = {key: dict.fromkeys(names, _NOTHING) for key in ("charge", "adjustment")}
    for row in figures["accounts"]:
        for name in names.intersection(tree.ancestry(row["account"] or "")):
            amounts[name].include(own.get((row["account"],), Amount(rates)))
            for key, sums in money.items():
                sums[name] += Decimal(row[key] or 0)
    return [
        {
            "account": name,
            "parent": tree.parent_within(name, branch),
            **amounts[name].as_dict(),
            **{key: rates and f"{sums[name]:f}" for key, sums in money.items()},
        }
        for name in tree.in_order(names)
    ]


def statement_lines(ledger: Ledger, rates: Optional[Rates], first: datetime.date) -> Dict[str, Row]:
    """Return each account's usage by user and by price. Both lists add up to the account's rounded cost."""
    users: DefaultDict[str, Dict[str, Amount]] = collections.defaultdict(dict)
    items: DefaultDict[str, Dict[_Item, Amount]] = collections.defaultdict(dict)
    since: Dict[Tuple[str, _Item], datetime.date] = {}
    for (name, user), use in ledger.uses(["account", "user"]):
        account, item = name or "", _Item(use.partition, use.gpu_type or "", use.price(rates))
        if (user or "") not in users[account]:
            users[account][user or ""] = Amount(rates)
        users[account][user or ""].add(use, count_jobs=use.gpu_type is None)
        if item not in items[account]:
            items[account][item] = Amount(rates)
        items[account][item].add(use, count_jobs=False)
        since[account, item] = min(since.get((account, item), use.day), use.day)

    def charged(amounts: Mapping[Any, Amount], order: Sequence[Any]) -> List[Optional[str]]:
        total = Amount(rates)
        for amount in amounts.values():
            total.include(amount)
        return [rates and f"{one:f}" for one in rounded_to_add_up([amounts[key] for key in order], total.money(2))]

    lines = {}
    for account, by_user in users.items():
        by_item = items[account]
        names = sorted(by_user)
        order = sorted(by_item, key=lambda item: (item.partition, item.gpu_type, since[account, item]))
        lines[account] = {
            "users": [
                {
                    "user": name,
                    "jobs": by_user[name].jobs,
                    "cpu_hours": hours(by_user[name].cpu_seconds),
                    "gpu_hours": hours(by_user[name].gpu_seconds),
                    "charge": charge,
                }
                for name, charge in zip(names, charged(by_user, names))
            ],
            "items": [
                {
                    "partition": item.partition,
                    "gpu_type": item.gpu_type or None,
                    "since": str(_in_force_since(rates, item, since[account, item], first)),
                    "price": None if item.price is None else f"{item.price:f}",
                    "hours": hours(by_item[item].cpu_seconds + by_item[item].gpu_seconds),
                    "charge": None if item.price is None else charge,
                }
                for item, charge in zip(order, charged(by_item, order))
            ],
        }
    return lines


def _in_force_since(rates: Optional[Rates], item: _Item, day: datetime.date, first: datetime.date) -> datetime.date:
    """Return the first day in the period from which the item's price stayed the same until `day`."""
    partition, gpu_type, price = item
    for change in reversed(rates.change_dates() if rates else []):
        if rates and first < change <= day:
            before = rates.prices_on(change - datetime.timedelta(days=1), partition)
            if (before.gpu(gpu_type) if gpu_type else before.cpu_hour) != price:
                return change
    return first
