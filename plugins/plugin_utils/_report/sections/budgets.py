"""What is left of each budget."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from .. import words
from ..schema import Budget, Cluster, Finding
from ..section import Metric, Section, Sheet, finding
from ..table import Column, Table

_NOTICE = timedelta(days=14)
_CSV_COLUMNS = (
    *("account", "currency", "amount", "spendable", "spent", "remaining", "daily_spend"),
    *("runs_out", "resets", "enforced"),
)


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    budgets, soon = cluster["budgets"], str(date.fromtimestamp(now) + _NOTICE)
    if spent := [budget["account"] for budget in budgets if not Decimal(budget["remaining"])]:
        yield finding("critical", f"{words.count(len(spent), 'budget')} used up", _some(spent), "budgets")
    left = [
        f"{one['account']} on {one['runs_out']}, with {words.money(one['remaining'])} {one['currency']} left"
        for one in _soonest_first(budgets)
        if one["account"] not in spent and one["runs_out"] and one["runs_out"] <= soon
    ]
    if left:
        yield finding("warning", f"{words.count(len(left), 'budget')} running out", _some(left), "budgets")
    if unenforced := [budget for budget in budgets if not budget["enforced"]]:
        detail = f"{unenforced[0]['account']}: {' '.join(unenforced[0]['problems'])}"
        yield finding("warning", f"{words.count(len(unenforced), 'budget')} not enforced", detail, "budgets")
    if unsure := [budget["notes"][0] for budget in budgets if budget.get("notes")]:
        yield finding("warning", f"{words.count(len(unsure), 'budget')} may have spent more", unsure[0], "budgets")


def _account(budget: Budget) -> str:
    doubt = " (may have spent more)" if budget.get("notes") else ""
    return budget["account"] + (doubt if budget["enforced"] else " (not enforced)")


def _some(items: list[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5:,} more" if len(items) > 5 else "")


def _soonest_first(budgets: list[Budget]) -> list[Budget]:
    return sorted(budgets, key=lambda budget: budget["runs_out"] or "never")


def _blocks(cluster: Cluster) -> Iterator[Table]:
    columns: list[Column[Budget]] = [
        Column("Account", "text", _account),
        Column("Currency", "text", "currency"),
        Column("Budget", "money", lambda row: Decimal(row["amount"])),
        Column("Spendable", "money", lambda row: Decimal(row["spendable"])),
        Column("Spent", "money", lambda row: Decimal(row["spent"])),
        Column("Remaining", "money", lambda row: Decimal(row["remaining"])),
        Column("Used", "share", lambda row: 1 - words.share(float(row["remaining"]), float(row["spendable"]))),
        Column("Per day", "money", lambda row: Decimal(row["daily_spend"])),
        Column("Runs out", "text", lambda row: row["runs_out"] if Decimal(row["remaining"]) else "used up"),
        Column("Resets", "text", "resets"),
    ]
    yield Table("budgets", "Budgets", columns, _soonest_first(cluster["budgets"]), in_terminal=True)


def _metrics(cluster: Cluster) -> Iterator[Metric]:
    for budget in cluster["budgets"]:
        labels = {"account": budget["account"], "currency": budget["currency"]}
        yield Metric("budget_amount", "An account's budget.", [(labels, budget["amount"])])
        yield Metric("budget_spent", "What Slurm has counted against the budget.", [(labels, budget["spent"])])
        yield Metric("budget_remaining", "What Slurm still lets the account spend.", [(labels, budget["remaining"])])


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    metrics=_metrics,
    sheets=[Sheet("budgets.csv", _CSV_COLUMNS, lambda cluster: cluster["budgets"], needs_usage=True)],
)
