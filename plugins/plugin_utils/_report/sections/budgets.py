"""The remaining amount of each budget."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from .. import words
from ..schema.document import Budget, BudgetNote, ClusterReport, Finding
from ..section import Metric, Section, Sheet, finding
from ..table import Column, Table

_NOTICE = timedelta(days=14)
_USED_UP, _LASTS, _OUTSIDE_DATES = "used up", "lasts", "outside its dates"
_CSV_COLUMNS = (
    *("account", "currency", "amount", "spendable", "spent", "remaining", "daily_spend"),
    *("runs_out", "resets", "enforced", "notes", "from", "until"),
)


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    budgets, soon = cluster["budgets"], str(date.fromtimestamp(now) + _NOTICE)
    if spent := [
        budget["account"] for budget in budgets if budget.get("active", True) and not Decimal(budget["remaining"])
    ]:
        yield finding("critical", f"{words.count(len(spent), 'budget')} used up", words.some(spent), "budgets")
    left = [
        f"{one['account']} on {one['runs_out']}, with {words.money(one['remaining'])} {one['currency']} left"
        for one in _soonest_first(budgets)
        if one["account"] not in spent and one["runs_out"] and one["runs_out"] <= soon
    ]
    if left:
        yield finding("warning", f"{words.count(len(left), 'budget')} running out", words.some(left), "budgets")
    if unenforced := [budget for budget in budgets if not budget["enforced"]]:
        detail = f"{unenforced[0]['account']}: {' '.join(unenforced[0]['problems'])}"
        yield finding("warning", f"{words.count(len(unenforced), 'budget')} not enforced", detail, "budgets")
    if unsure := [budget["notes"][0] for budget in budgets if budget.get("notes")]:
        yield finding("warning", f"{words.count(len(unsure), 'budget')} may be wrong", unsure[0], "budgets")
    if unreadable := [note["text"] for note in _unreadable(cluster)]:
        title = f"{words.count(len(unreadable), 'budget')} cannot be read"
        yield finding("warning", title, words.some([text.rstrip(".") for text in unreadable], 3), "budgets")
    reported = {text for budget in budgets for text in budget.get("notes", [])}.union(unreadable)
    if others := [note["text"].rstrip(".") for note in cluster["budget_notes"] if note["text"] not in reported]:
        yield finding("warning", "Budgets may be incomplete", words.some(others, 3), "budgets")


def _soonest_first(budgets: list[Budget]) -> list[Budget]:
    return sorted(budgets, key=lambda budget: budget["runs_out"] or "never")


def _unreadable(cluster: ClusterReport) -> list[BudgetNote]:
    return [note for note in cluster.get("budget_notes", []) if note["left_out"]]


def _rows(cluster: ClusterReport) -> Iterator[Mapping[str, Any]]:
    """Yield a row for each budget. A hidden or damaged budget gets a row in which every figure is unknown."""
    notes: dict[str | None, list[str]] = {}
    for note in cluster.get("budget_notes", []):
        notes.setdefault(note["account"], []).append(note["text"])
    for budget in cluster["budgets"]:
        texts = [*budget["problems"], *budget.get("notes", []), *notes.get(budget["account"], [])]
        yield {**budget, "notes": " ".join(filter(None, dict.fromkeys([*texts, budget.get("differs_from_bill")])))}
    for note in _unreadable(cluster):
        yield {**dict.fromkeys(_CSV_COLUMNS), "account": note["account"], "notes": note["text"]}


def _runs_out(row: Mapping[str, Any]) -> str | None:
    if row["remaining"] is None:
        return None
    if not row.get("active", True):
        return _OUTSIDE_DATES
    return (row["runs_out"] or _LASTS) if Decimal(row["remaining"]) else _USED_UP


def _used(row: Mapping[str, Any]) -> float | None:
    is_unknown = row["remaining"] is None or not row.get("active", True)
    return None if is_unknown else 1 - words.share(float(row["remaining"]), float(row["spendable"]))


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    def money(label: str, key: str) -> Column[Mapping[str, Any]]:
        return Column(label, "money", lambda row: row[key] and Decimal(row[key]))

    def soonest(text: str | None) -> str:
        return {_USED_UP: "0", _LASTS: "9", None: "99"}.get(text, text or "")

    rows = sorted(_rows(cluster), key=lambda row: soonest(_runs_out(row)))
    columns: list[Column[Mapping[str, Any]]] = [
        Column("Account", "account", "account"),
        Column("Currency", "text", "currency"),
        *map(money, ("Budget", "Spendable", "Spent", "Remaining"), ("amount", "spendable", "spent", "remaining")),
        Column("Used", "share", _used),
        money("Per day", "daily_spend"),
        Column("Runs out", "text", _runs_out, order=soonest),
        Column("Resets", "text", "resets"),
    ]
    if any(row.get("qos") for row in rows):
        columns += [
            Column("From", "text", lambda row: row.get("from")),
            Column("Until", "text", lambda row: row.get("until")),
        ]
    if any(row["notes"] for row in rows):
        columns.append(Column("Warning", "long", _warning))
    subtitle = "now, since each was set or last reset"
    yield Table("budgets", "Budgets", columns, rows, subtitle=subtitle, in_terminal=True)


def _warning(row: Mapping[str, Any]) -> str:
    return f"Not enforced. {row['notes']}" if row["enforced"] is False else str(row["notes"])


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    samples = [({"account": note["account"]}, 1) for note in _unreadable(cluster)]
    yield Metric("budget_unreadable", "1 for a budget that is hidden or damaged.", samples)
    for budget in cluster["budgets"]:
        labels = {"account": budget["account"], "currency": budget["currency"]}
        yield Metric("budget_amount", "An account's budget.", [(labels, budget["amount"])])
        yield Metric("budget_spent", "What Slurm has counted against the budget.", [(labels, budget["spent"])])
        yield Metric("budget_remaining", "What Slurm still lets the account spend.", [(labels, budget["remaining"])])


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    metrics=_metrics,
    sheets=[Sheet("budgets.csv", _CSV_COLUMNS, _rows, needs_usage=True)],
)
