"""The period's totals for each account that has sub-accounts."""

from collections.abc import Iterator

from ..lookups import usage_of
from ..schema.document import ClusterReport
from ..schema.usage import UsageRow
from ..section import Metric, Section
from ..table import Column, Table
from ..usage_columns import money_table, usage_columns, usage_sheet


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if usage := usage_of(cluster):
        title = "Cost per department" if usage["currency"] else "Usage per department"
        names: list[Column[UsageRow]] = [
            Column("Department", "account", "account"),
            Column("Under", "account", "parent"),
        ]
        rows, note = usage.get("departments", []), "Each holds every account under it. The total is of all accounts."
        columns = [*names, *usage_columns(usage, "charge")]
        yield money_table(usage, "departments", title, columns, rows, note=note, in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    if usage := usage_of(cluster):
        rows = (row for row in usage.get("departments", []) if row["cost"])
        samples = [({"account": row["account"], "currency": usage["currency"]}, row["cost"] or 0) for row in rows]
        yield Metric("usage_department_cost", "The cost of an account and all under it in the period.", samples)


SECTION = Section(
    blocks=_blocks,
    metrics=_metrics,
    sheets=[
        usage_sheet("departments.csv", ["account", "parent"], "charge", lambda usage: usage.get("departments", []))
    ],
)
