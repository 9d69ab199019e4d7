"""Builds the data for each account's statement."""

import collections
from typing import AbstractSet, Any, Dict, Optional

from .books import Billing, PeriodUsage
from .closed import closed_name
from .departments import cost_centre
from .period import Period
from .statement_lines import job_lines, statement_lines
from .tree import ROOT

_HIDDEN_PROBLEM = "The budget may be wrong or not enforced. The report for all accounts gives the cause."
Row = Dict[str, Any]


def statements(books: Billing, period: Period, counted: PeriodUsage) -> Row:
    """For an open month, the budgets are not included."""
    month, branch = books.months(period)[0], counted.summary.query.accounts
    if books.store and month in books.closed and period == books.bounds(month):
        return _of_branch(books.store.body(closed_name(month))["statements"], counted, branch)
    rates, zone, figures = counted.summary.query.rates, counted.summary.query.zone, counted.figures
    since, until = period.since or 0, period.until or 0
    lines = statement_lines(counted.summary.ledger, rates, zone.date(since))
    charges = {row["account"] or "": row["charge"] for row in figures["accounts"]}
    previous = books.charges(month.plus(-1), branch, figures["currency"])
    # An account that was deleted after the previous month still belongs to its department's total for that month.
    tree = books.trees.with_deleted(counted.tree, previous or ())
    runaways = collections.Counter(run.account for run in counted.runaways)
    adjustments = collections.defaultdict(list)
    for one in figures["adjustments"]:
        adjustments[one["account"] or ""].append({key: one[key] for key in one if key != "account"})
    names = {name for name in (ROOT, *tree.parents, *charges, *(previous or ())) if branch is None or name in branch}
    return {
        "cluster": books.cluster(),
        "period": {"since": zone.text(since), "until": zone.text(until), "timezone": zone.name},
        "closed": False,
        "currency": figures["currency"],
        "previous_month": str(month.plus(-1)),
        "notes": counted.notes,
        "budgets": None,
        "accounts": [
            {
                "account": name,
                "parent": tree.parent_within(name, branch),
                "cost_centre": cost_centre(name, tree, counted.cost_centres),
                "charge": rates and charges.get(name, "0.00"),
                "previous_charge": None if previous is None else previous.get(name, "0.00"),
                "runaway_jobs": runaways[name],
                "adjustments": adjustments[name],
                **lines.get(name, {"users": [], "items": []}),
            }
            for name in tree.in_order(names)
        ],
    }


def with_jobs(data: Row, books: Billing, period: Period, counted: PeriodUsage) -> Row:
    """Add the jobs behind each account's lines."""
    records, unlisted = books.records(period)
    jobs = job_lines(records, counted.summary.query)
    return {**data, "jobs": jobs, "days_without_jobs": list(map(str, unlisted))}


def _of_branch(frozen: Row, counted: PeriodUsage, branch: Optional[AbstractSet[str]]) -> Row:
    if branch is None:
        return frozen
    return {
        **frozen,
        # A budget's problems may name other accounts.
        "budgets": [
            {**one, "problems": [_HIDDEN_PROBLEM] if one["problems"] else []}
            for one in frozen["budgets"]
            if one["account"] in branch
        ],
        "accounts": [
            {**row, "parent": counted.tree.parent_within(row["account"], branch)}
            for row in frozen["accounts"]
            if row["account"] in branch
        ],
    }
