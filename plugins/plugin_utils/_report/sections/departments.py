"""The period's totals for each account that has sub-accounts."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, cast

from ..lookups import usage_of
from ..schema.document import ClusterReport
from ..schema.usage import Usage, UsageRow
from ..section import Metric, Section
from ..table import Column, Table
from ..usage_columns import money_table, usage_columns, usage_sheet


def _rows(usage: Usage) -> list[UsageRow]:
    """A last row without a name has the accounts that are in no department, so that the departments add up."""
    rows = usage.get("departments", [])
    outside: list[Any] = [row for row in usage["accounts"] if row.get("departments") == []]
    if not (rows and outside):
        return rows
    rest: Any = {"account": None, "parent": None, "level": 1}
    for key in (key for key in rows[0] if key in usage["totals"]):
        values = [row[key] for row in outside]
        if key in ("cost", "charge", "adjustment"):
            rest[key] = usage["currency"] and str(sum(map(Decimal, values)))
        else:
            rest[key] = round(sum(values), 6)
    return [*rows, cast(UsageRow, {**rest, "own_charge": rest["charge"]})]


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if usage := usage_of(cluster):
        title = "Cost per department" if usage["currency"] else "Usage per department"
        names: list[Column[UsageRow]] = [
            Column("Department", "account", lambda row: row["account"] or "(no department)"),
            Column("Under", "account", lambda row: row["parent"] if row.get("level") != 1 else None),
        ]
        note = "Each row includes the accounts under it. The rows that are under no other add up to the total."
        columns = [*names, *usage_columns(usage, "charge")]
        yield money_table(usage, "departments", title, columns, _rows(usage), note=note, in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    if usage := usage_of(cluster):
        rows = (row for row in usage.get("departments", []) if row["cost"])
        samples = [({"account": row["account"], "currency": usage["currency"]}, row["cost"] or 0) for row in rows]
        yield Metric("usage_department_cost", "The cost of an account and all under it in the period.", samples)


SECTION = Section(
    blocks=_blocks,
    metrics=_metrics,
    sheets=[usage_sheet("departments.csv", ["account", "parent"], "charge", _rows, ["level", "own_charge"])],
)
