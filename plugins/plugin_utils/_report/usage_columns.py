"""The columns that usage tables and usage CSV files share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
_PRICED_AMOUNTS = {"memory_gb_hours": "GiB-hours", "billing_hours": "Billing-hours"}

_MoneyKey = Literal["cost", "charge"]


def usage_columns(usage: Usage, money: _MoneyKey) -> list[Column[UsageRow]]:
    """Return the columns for jobs, hours, cost and share of the total."""

    def size(row: UsageRow) -> float:
        if usage["currency"]:
            return float(row["cost"] or 0)
        return row["gpu_hours"] if has_gpu_time(usage) else row["cpu_hours"]

    share: Column[UsageRow] = Column("Share", "share", lambda row: words.share(size(row), size(usage["totals"])))
    gpu_hours = [GPU_HOURS] if has_gpu_time(usage) else []
    priced: list[Column[UsageRow]] = [
        Column(label, "hours", key) for key, label in _PRICED_AMOUNTS.items() if key in usage["totals"]
    ]
    # Beside a cost that leaves some usage out, each row says how much.
    unpriced: list[Column[UsageRow]] = [Column("Hours not priced", "hours", _unpriced_hours)]
    unpriced = unpriced if usage["currency"] and _unpriced_hours(usage["totals"]) else []
    return [JOBS, _CPU_HOURS, *gpu_hours, *priced, *cost_columns(usage, money), *unpriced, share]


def _unpriced_hours(row: UsageRow) -> float:
    return row["unpriced_cpu_hours"] + row["unpriced_gpu_hours"]


def cost_columns(usage: Usage, money: _MoneyKey) -> list[Column[UsageRow]]:
    """Return the cost column, or no column if there are no prices."""

    def amount(row: UsageRow) -> Decimal | None:
        # Usage without a price has an unknown cost, not a cost of zero.
        is_unknown = _unpriced_hours(row) and not Decimal(row["cost"] or 0) and not Decimal(row[money] or 0)
        return None if is_unknown or row[money] is None else Decimal(row[money] or 0)

    return [Column(f"Cost, {usage['currency']}", "money", amount)] if usage["currency"] else []


def usage_sheet(
    name: str,
    keys: Sequence[str],
    money: _MoneyKey,
    table: Callable[[Usage], Iterable[Mapping[str, Any]]],
    later: Sequence[str] = (),
) -> Sheet:
    """A sheet of charges also has columns for adjustments and notes. `later` are further columns at the end."""

    def rows(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
        if usage := usage_of(cluster):
            is_unknown = usage["gpus_tracked"] is False and not has_gpu_time(usage)
            unknown = {"gpu_hours": None, "unpriced_gpu_hours": None} if is_unknown else {}
            common = {**usage["period"], **unknown, "currency": usage["currency"]}
            for row in table(usage):
                signed = {key: Decimal(row[key]) for key in ("charge", "adjustment", "own_charge") if row.get(key)}
                notes = [*row.get("notes", ()), *_unpriced_note(usage, row), *usage["notes"]]
                yield {**row, **common, **signed, "notes": " ".join(notes)}

    more = ("adjustment", "notes") if money == "charge" else ()
    columns = ("since", "until", *keys, *_AMOUNTS, money, "currency", *more, *_PRICED_AMOUNTS, *later)
    return Sheet(name, columns, rows, needs_usage=True)


def _unpriced_note(usage: Usage, row: Mapping[str, Any]) -> Iterator[str]:
    for key, unit in (("unpriced_cpu_hours", "CPU-hours"), ("unpriced_gpu_hours", "GPU-hours")):
        if usage["currency"] and row[key]:
            yield f"The charge leaves out {words.hours(row[key])} {unit} that have no price."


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
    closings = {one["month"]: f" by {one['by']} at {one['at']}" for one in usage.get("closings", []) if one["by"]}
    closed = [month + closings.get(month, "") for month in usage.get("closed_months", [])]
    parts = [
        f"Closed: {', '.join(closed)}." if closed else "",
        "The charges of accounts and departments include adjustments." if usage.get("adjustments") else "",
        *usage["notes"],
    ]
    return " ".join(filter(None, parts))
