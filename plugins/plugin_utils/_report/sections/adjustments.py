"""The corrections of closed months that are billed in this period."""

from collections.abc import Iterator
from decimal import Decimal

from .. import words
from ..lookups import usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.usage import Adjustment
from ..section import Section, Sheet, finding
from ..table import Column, Table

_CSV_COLUMNS = ("since", "until", "month", "account", "cpu_hours", "gpu_hours", "charge", "currency")


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    usage = usage_of(cluster)
    if usage and (rows := usage.get("adjustments")):
        months = ", ".join(sorted({row["month"] for row in rows}))
        total = f"{words.money(usage['totals']['adjustment'] or '0')} {usage['currency']}"
        detail = f"Slurm's records of {months} changed after the closing. This period's bill has {total} for that."
        yield finding("info", f"{words.count(len(rows), 'adjustment')} of closed months", detail, "adjustments")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if usage := usage_of(cluster):
        columns: list[Column[Adjustment]] = [
            Column("Month", "text", "month"),
            Column("Account", "account", "account"),
            Column("CPU-hours", "hours", "cpu_hours"),
            Column("GPU-hours", "hours", "gpu_hours"),
            Column(f"Charge, {usage['currency']}", "money", lambda row: Decimal(row["charge"])),
        ]
        rows = usage.get("adjustments", [])
        total = Adjustment(
            month="",
            account=None,
            charge=usage["totals"].get("adjustment") or "0",
            cpu_hours=sum(row["cpu_hours"] for row in rows),
            gpu_hours=sum(row["gpu_hours"] for row in rows),
        )
        title, billed = "Adjustments of closed months", f"billed in {words.period(usage['period'])}"
        yield Table("adjustments", title, columns, rows, subtitle=billed, total=total, in_terminal=True)


def _rows(cluster: ClusterReport) -> Iterator[dict[str, object]]:
    if usage := usage_of(cluster):
        for row in usage.get("adjustments", []):
            yield {**row, **usage["period"], "charge": Decimal(row["charge"]), "currency": usage["currency"]}


SECTION = Section(
    findings=_findings, blocks=_blocks, sheets=[Sheet("adjustments.csv", _CSV_COLUMNS, _rows, needs_usage=True)]
)
