"""An HTML page and a CSV file for each account, covering only that account and its sub-accounts.

Nothing in a statement depends on the run's time or the report's settings, so those of a closed month never change.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ...module_utils._slurm.facts.size import unpack
from . import html, words
from .lookups import adjustment_text, usage_of
from .schema.document import ClusterReport, Document
from .schema.usage import BudgetLeft, StatementAccount, StatementItem, Statements
from .spreadsheets import csv_text

_LONGEST_NAME = 150
_COLUMNS = (
    *("cluster", "statement", "since", "until", "closed", "line", "account", "user", "jobs", "cpu_hours", "gpu_hours"),
    *("charge", "currency", "month", "partition", "resource", "price_since", "price", "hours", "amount", "note"),
)
_JOB_COLUMNS = (
    *("cluster", "statement", "account", "job", "user", "partition", "qos", "state", "start", "end", "hours"),
    *("cpu_hours", "gpu_hours", "memory_gb_hours", "billing_hours", "cost", "currency", "note"),
)
_JOBS_SUFFIX = "-jobs"
_RESOURCE_NAMES = {"cpu": "CPU", "memory": "Memory, GiB", "billing": "Billing units"}


class Statement(NamedTuple):
    account: str
    cost_centre: str | None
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
        budgets = _live_budgets(cluster) if data["budgets"] is None else data["budgets"]
        jobs: Any = unpack(packed) if isinstance(packed := data.get("jobs"), str) else packed
        for branch in _branches(data["accounts"]):
            statement = _statement(branch, data, budgets)
            if data["budgets"] is None and "budgets" in cluster["errors"]:
                statement.notes.append("The budgets could not be read.")
            path = f"{folder}/{file_name(statement.account)}"
            files[f"{path}.html"] = page.render(
                data=data, statement=statement, price=_price, doubt=_budget_warning, resource=_resource_name
            )
            rows = ([row.get(column) for column in _COLUMNS] for row in _rows(statement, data))
            files[f"{path}.csv"] = csv_text(_COLUMNS, rows)
            if jobs is not None:
                rows = ([row.get(column) for column in _JOB_COLUMNS] for row in _job_rows(branch, data, jobs))
                files[f"{path}{_JOBS_SUFFIX}.csv"] = csv_text(_JOB_COLUMNS, rows)
    return files


def drop_jobs(document: Document) -> None:
    for usage in filter(None, map(usage_of, document["clusters"])):
        if "statements" in usage:
            usage["statements"].pop("jobs", None)


def file_name(name: str) -> str:
    """Return a unique file name that is never a path or a hidden file. Jobs with no account use `%`."""
    escaped = re.sub(
        rf"[^\w.+-]|^[.-]|-(?={_JOBS_SUFFIX[1:]}$)",
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()),
        name,
    )
    if len(escaped.encode()) > _LONGEST_NAME:
        return f"{escaped[:30]}%%{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return escaped or "%"


def _live_budgets(cluster: ClusterReport) -> list[Any]:
    unreadable = (note for note in cluster.get("budget_notes", []) if note["left_out"])
    unknown = dict.fromkeys(("currency", "amount", "remaining"))
    return [
        *cluster["budgets"],
        *({"account": one["account"], **unknown, "problems": [one["text"]]} for one in unreadable),
    ]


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
    notes += _failure_note(branch, data["currency"])
    all_adjustments = [one for row in branch for one in row["adjustments"]]
    notes += (
        f"{adjustment_text(one)} is billed separately, and is not in the total."
        for one in all_adjustments
        if "currency" in one
    )
    adjustments = [one["charge"] for one in all_adjustments if "currency" not in one]
    return Statement(
        branch[0]["account"],
        branch[0].get("cost_centre"),
        [row for row in branch if row["users"] or row["adjustments"] or Decimal(row["previous_charge"] or 0)],
        items,
        _sum(row["charge"] for row in branch),
        _sum(adjustments) if adjustments else None,
        _sum(row["previous_charge"] for row in branch),
        [budget for budget in budgets if budget["account"] in names],
        notes,
    )


def _failure_note(branch: Sequence[StatementAccount], currency: str | None) -> Iterator[str]:
    if lost := [row["node_failures"] for row in branch if "node_failures" in row]:
        jobs, charge = words.count(sum(one["jobs"] for one in lost), "job"), _sum(one["charge"] for one in lost)
        cpu, gpu = sum(one["cpu_hours"] for one in lost), sum(one["gpu_hours"] for one in lost)
        cost = (
            ""
            if charge is None
            else f" They cost {words.money(str(charge))} {currency}."
            if charge
            else " They are free."
        )
        yield f"Lost to node failures: {jobs}, with {cpu:,.2f} CPU-hours and {gpu:,.2f} GPU-hours.{cost}"


def _sum(amounts: Iterable[str | None]) -> Decimal | None:
    known = [None if amount is None else Decimal(amount) for amount in amounts]
    return None if None in known else sum(filter(None, known), Decimal("0.00"))


def _merge_items(items: Iterable[StatementItem]) -> list[StatementItem]:
    """Add up the accounts' rounded lines, so that a department's lines match the sum of the accounts' totals."""
    groups: dict[tuple[str, ...], list[StatementItem]] = {}
    for item in items:
        key = item["partition"], _resource(item), item["since"], item.get("factors", ""), item["price"] or ""
        groups.setdefault(key, []).append(item)
    joined = []
    for _, group in sorted(groups.items()):
        charge = _sum(item["charge"] for item in group)
        line = group[0].copy()
        line["hours"] = float(sum(Decimal(str(item["hours"])) for item in group))
        line["charge"] = None if charge is None else str(charge)
        joined.append(line)
    return joined


def _resource(item: StatementItem) -> str:
    return f"gpu:{item['gpu_type']}" if item["gpu_type"] else item.get("resource", "cpu")


def _resource_name(item: StatementItem) -> str:
    name = f"GPU {item['gpu_type']}" if item["gpu_type"] else _RESOURCE_NAMES[_resource(item)]
    return words.visible(f"{name} ({item['factors']})" if item.get("factors") else name)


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
        for one in member["adjustments"]:
            cells: dict[str, object] = {"account": member["account"], **one, "note": one.get("reason")}
            if "currency" in one:
                yield row("separate_adjustment", **{**cells, "charge": None, "amount": one["charge"]})
            else:
                yield row("adjustment", **cells)
    yield row("total", charge=statement.total, note=" ".join(statement.notes))
    for item in statement.items:
        cells = {"partition": item["partition"], "resource": _resource(item), "price_since": item["since"]}
        cells.update(price=item["price"], hours=item["hours"], amount=item["charge"], note=item.get("factors"))
        yield row("price", **cells)
    yield row("previous_month", month=data["previous_month"], amount=statement.previous)
    for budget in statement.budgets:
        left = {"account": budget["account"], "currency": budget["currency"], "note": _budget_warning(budget)}
        remaining = budget["remaining"] and words.money(budget["remaining"]).replace(",", "")
        yield row("budget_left", **left, amount=remaining)
    if statement.cost_centre:
        yield row("cost_centre", account=statement.account, note=statement.cost_centre)
    if "closed_by" in data:
        yield row("closing", user=data["closed_by"], note=data["closed_at"])


def _job_rows(
    branch: Sequence[StatementAccount], data: Statements, jobs: Mapping[str, Sequence[Mapping[str, object]]]
) -> Iterator[dict[str, object]]:
    heading = {"cluster": data["cluster"], "statement": branch[0]["account"], "currency": data["currency"]}
    for account in (row["account"] for row in branch):
        for job in jobs.get(account, ()):
            is_unpriced = data["currency"] and (job["unpriced_cpu_hours"] or job["unpriced_gpu_hours"])
            yield {
                **heading,
                "account": account,
                **job,
                "note": "Some of its usage has no price." if is_unpriced else "",
            }
    if days := data.get("days_without_jobs"):
        note = (
            f"The jobs of {words.count(len(days), 'day')} from {days[0]} to {days[-1]} are billed, but were not stored."
        )
        yield {**heading, "note": note}


def _budget_warning(budget: BudgetLeft) -> str:
    """Return a generic warning, because the actual problems may name other accounts."""
    return "May be wrong or not enforced: ask the administrators." if budget["problems"] or budget.get("notes") else ""
