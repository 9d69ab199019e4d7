"""The columns that usage tables and usage CSV files share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

from . import words
from .lookups import has_gpu_time, usage_of
from .schema.document import ClusterReport
from .schema.usage import Usage, UsageRow
from .section import Sheet
from .table import Column, Table

JOBS: Column[UsageRow] = Column("Jobs", "count", "jobs")
GPU_HOURS: Column[UsageRow] = Column("GPU-hours", "hours", "gpu_hours")
_CPU_HOURS: Column[UsageRow] = Column("CPU-hours", "hours", "cpu_hours")
_AMOUNTS = ("jobs", "cpu_hours", "gpu_hours", "node_hours", "unpriced_cpu_hours", "unpriced_gpu_hours")

_MoneyKey = Literal["cost", "charge"]


def usage_columns(usage: Usage, money: _MoneyKey) -> list[Column[UsageRow]]:
    """Return the columns for jobs, hours, cost and share of the total."""

    def size(row: UsageRow) -> float:
        if usage["currency"]:
            return float(row["cost"] or 0)
        return row["gpu_hours"] if has_gpu_time(usage) else row["cpu_hours"]

    share: Column[UsageRow] = Column("Share", "share", lambda row: words.share(size(row), size(usage["totals"])))
    gpu_hours = [GPU_HOURS] if has_gpu_time(usage) else []
    return [JOBS, _CPU_HOURS, *gpu_hours, *cost_columns(usage, money), share]


def cost_columns(usage: Usage, money: _MoneyKey) -> list[Column[UsageRow]]:
    """Return the cost column, or no column if there are no prices."""

    def amount(row: UsageRow) -> Decimal | None:
        # Usage without a price has an unknown cost, not a cost of zero.
        unpriced = row["unpriced_cpu_hours"] or row["unpriced_gpu_hours"]
        return (
            None
            if unpriced and not Decimal(row["cost"] or 0) and not Decimal(row[money] or 0)
            else Decimal(row[money] or 0)
        )

    return [Column(f"Cost, {usage['currency']}", "money", amount)] if usage["currency"] else []


def usage_sheet(name: str, keys: Sequence[str], money: _MoneyKey, table: Callable[[Usage], list[UsageRow]]) -> Sheet:
    """A sheet of charges also has columns for adjustments and notes."""

    def rows(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
        if usage := usage_of(cluster):
            unknown = {"gpu_hours": None, "unpriced_gpu_hours": None} if usage["gpus_tracked"] is False else {}
            common = {**usage["period"], **unknown, "currency": usage["currency"], "notes": " ".join(usage["notes"])}
            for row in table(usage):
                signed = {"charge": row.get("charge"), "adjustment": row.get("adjustment")}
                yield {**row, **common, **{key: text and Decimal(text) for key, text in signed.items()}}

    more = ("adjustment", "notes") if money == "charge" else ()
    return Sheet(name, ("since", "until", *keys, *_AMOUNTS, money, "currency", *more), rows, needs_usage=True)


def money_table(
    usage: Usage, key: str, title: str, columns: Sequence[Column[UsageRow]], rows: Sequence[UsageRow], **options: Any
) -> Table:
    """Return a table with the period, the total of all accounts in the report, and the notes on the figures."""
    options["note"] = " ".join(filter(None, [options.get("note"), _bill_note(usage)]))
    return Table(
        key, title, columns, rows, subtitle=words.period(usage["period"]), **{"total": usage["totals"], **options}
    )


def _bill_note(usage: Usage) -> str:
    """Return the note under a table of charges: closed months, adjustments and usage notes."""
    parts = [
        f"Closed: {', '.join(closed)}." if (closed := usage.get("closed_months")) else "",
        "The charges of accounts and departments hold adjustments of closed months."
        if usage.get("adjustments")
        else "",
        *usage["notes"],
    ]
    return " ".join(filter(None, parts))
