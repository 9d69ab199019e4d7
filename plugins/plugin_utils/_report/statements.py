"""An HTML page and a CSV file for each account, covering only that account and its sub-accounts.

Nothing in a statement depends on the run's time or the report's settings, so those of a closed month never change.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from . import html, words
from .lookups import usage_of
from .schema.document import Document
from .schema.usage import BudgetLeft, StatementAccount, StatementItem, Statements
from .spreadsheets import csv_text

_LONGEST_NAME = 150
_COLUMNS = (
    *("cluster", "statement", "since", "until", "closed", "line", "account", "user", "jobs", "cpu_hours", "gpu_hours"),
    *("charge", "currency", "month", "partition", "resource", "price_since", "price", "hours", "amount", "note"),
)


class Statement(NamedTuple):
    account: str
    members: list[StatementAccount]  # the accounts of the branch that have something to show
    items: list[StatementItem]
    total: Decimal | None
    adjustment: Decimal | None
    previous: Decimal | None
    budgets: list[BudgetLeft]
    notes: list[str]


def render(document: Document) -> dict[str, str]:
    """Return each file's text, by its path in the report folder."""
    files = {}
    page = html.template("statement.html.j2")
    for cluster in document["clusters"]:
        usage = usage_of(cluster)
        if not usage or "statements" not in usage:
            continue
        data = usage["statements"]
        folder = f"statements/{file_name(cluster['name'])}" if document["clusters"][1:] else "statements"
        budgets: Sequence[BudgetLeft] = cluster["budgets"] if data["budgets"] is None else data["budgets"]
        for branch in _branches(data["accounts"]):
            statement = _statement(branch, data, budgets)
            if data["budgets"] is None and "budgets" in cluster["errors"]:
                statement.notes.append("The budgets could not be read.")
            path = f"{folder}/{file_name(statement.account)}"
            files[f"{path}.html"] = page.render(data=data, statement=statement, price=_price, doubt=_budget_warning)
            rows = ([row.get(column) for column in _COLUMNS] for row in _rows(statement, data))
            files[f"{path}.csv"] = csv_text(_COLUMNS, rows)
    return files


def file_name(name: str) -> str:
    """Return a unique file name that is never a path or a hidden file. Jobs with no account use `%`."""
    escaped = re.sub(r"[^\w.+-]|^[.-]", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)
    if len(escaped.encode()) > _LONGEST_NAME:
        return f"{escaped[:30]}%%{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return escaped or "%"


def _branches(accounts: Sequence[StatementAccount]) -> Iterable[list[StatementAccount]]:
    """Return one list for each account: the account followed by its sub-accounts."""
    parents = {row["account"]: row["parent"] for row in accounts}
    branches: dict[str, list[StatementAccount]] = {name: [] for name in parents}
    for row in accounts:
        name: str | None = row["account"]
        while name is not None:
            branches[name].append(row)
            name = parents[name]
    return branches.values()


def _statement(branch: list[StatementAccount], data: Statements, budgets: Sequence[BudgetLeft]) -> Statement:
    names = {row["account"] for row in branch}
    items = _merge_items(item for row in branch for item in row["items"])
    notes = list(data["notes"])
    if runaways := sum(row["runaway_jobs"] for row in branch):
        notes.append(f"Not counted: {words.count(runaways, 'runaway job')}, for which Slurm has recorded no end.")
    if data["currency"] and any(item["price"] is None and item["hours"] for item in items):
        notes.append("Some usage has no price, and is not in the total.")
    adjustments = [one["charge"] for row in branch for one in row["adjustments"]]
    return Statement(
        branch[0]["account"],
        [row for row in branch if row["users"] or row["adjustments"] or Decimal(row["previous_charge"] or 0)],
        items,
        _sum(row["charge"] for row in branch),
        _sum(adjustments) if adjustments else None,
        _sum(row["previous_charge"] for row in branch),
        [budget for budget in budgets if budget["account"] in names],
        notes,
    )


def _sum(amounts: Iterable[str | None]) -> Decimal | None:
    known = [None if amount is None else Decimal(amount) for amount in amounts]
    return None if None in known else sum(filter(None, known), Decimal("0.00"))


def _merge_items(items: Iterable[StatementItem]) -> list[StatementItem]:
    """Add up the accounts' rounded lines, so that a department's lines match the sum of the accounts' totals."""
    groups: dict[tuple[str, str, str, str], list[StatementItem]] = {}
    for item in items:
        groups.setdefault((item["partition"], item["gpu_type"] or "", item["since"], item["price"] or ""), []).append(
            item
        )
    joined = []
    for _, group in sorted(groups.items()):
        charge = _sum(item["charge"] for item in group)
        line = group[0].copy()
        line["hours"] = float(sum(Decimal(str(item["hours"])) for item in group))
        line["charge"] = None if charge is None else str(charge)
        joined.append(line)
    return joined


def _price(text: str) -> str:
    """Format a price with all its decimals, and at least two."""
    whole, _, decimals = text.partition(".")
    return f"{int(whole):,}.{decimals.rstrip('0'):0<2}"


def _rows(statement: Statement, data: Statements) -> Iterator[dict[str, object]]:
    """Only the total and the lines that add up to it use `charge`. Other money is in `amount`."""

    def row(line: str, **cells: object) -> dict[str, object]:
        money = {key: Decimal(text) for key in ("charge", "amount") if isinstance(text := cells.get(key), str)}
        heading = {"cluster": data["cluster"], "statement": statement.account, "closed": data["closed"]}
        return {**heading, **data["period"], "currency": data["currency"], "line": line, **cells, **money}

    for member in statement.members:
        yield from (row("user", account=member["account"], **user) for user in member["users"])
    for member in statement.members:
        yield from (row("adjustment", account=member["account"], **one) for one in member["adjustments"])
    yield row("total", charge=statement.total, note=" ".join(statement.notes))
    for item in statement.items:
        resource = f"gpu:{item['gpu_type']}" if item["gpu_type"] else "cpu"
        cells = {"partition": item["partition"], "resource": resource, "price_since": item["since"]}
        yield row("price", **cells, price=item["price"], hours=item["hours"], amount=item["charge"])
    yield row("previous_month", month=data["previous_month"], amount=statement.previous)
    for budget in statement.budgets:
        left = {"account": budget["account"], "currency": budget["currency"], "note": _budget_warning(budget)}
        yield row("budget_left", **left, amount=Decimal(words.money(budget["remaining"]).replace(",", "")))


def _budget_warning(budget: BudgetLeft) -> str:
    """Return a generic warning, because the actual problems may name other accounts."""
    return "May be wrong or not enforced: ask the administrators." if budget["problems"] or budget.get("notes") else ""
