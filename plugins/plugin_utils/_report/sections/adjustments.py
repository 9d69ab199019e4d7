"""The corrections of closed months, and the manual credits and charges, that are billed in this period."""

from collections.abc import Iterator
from decimal import Decimal

from .. import words
from ..lookups import adjustment_text, usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.usage import Adjustment
from ..section import Section, Sheet, finding
from ..table import Column, Table

_CSV_COLUMNS = ("since", "until", "month", "account", "cpu_hours", "gpu_hours", "charge", "currency", "reason")


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    usage = usage_of(cluster)
    rows = [row for row in (usage.get("adjustments", []) if usage else []) if "reason" not in row]
    if usage and rows:
        months = ", ".join(sorted({row["month"] for row in rows}))
        total = words.money(str(sum(Decimal(row["charge"]) for row in rows if "currency" not in row)))
        detail = (
            f"Slurm's records of {months} changed after the closing. "
            f"This period's bill has {total} {usage['currency']} for that."
        )
        yield finding("info", f"{words.count(len(rows), 'adjustment')} of closed months", detail, "adjustments")
    if foreign := [row for row in rows if "currency" in row]:
        detail = f"{adjustment_text(foreign[0])} is in no total, because its month had another currency."
        yield finding("warning", f"{words.count(len(foreign), 'adjustment')} to bill separately", detail, "adjustments")


def _reason(row: Adjustment) -> str:
    if "currency" in row:
        return f"Slurm's records changed. The charge is {row['charge']} {row['currency']}, and is in no total."
    return row.get("reason", "Slurm's records changed.")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if usage := usage_of(cluster):
        columns: list[Column[Adjustment]] = [
            Column("Month", "text", "month"),
            Column("Account", "account", "account"),
            Column("CPU-hours", "hours", "cpu_hours"),
            Column("GPU-hours", "hours", "gpu_hours"),
            Column(
                f"Charge, {usage['currency']}",
                "money",
                lambda row: None if "currency" in row else Decimal(row["charge"]),
            ),
            Column("Reason", "long", _reason),
        ]
        rows = usage.get("adjustments", [])
        total = Adjustment(
            month="",
            account=None,
            charge=usage["totals"].get("adjustment") or "0",
            cpu_hours=sum(row["cpu_hours"] for row in rows),
            gpu_hours=sum(row["gpu_hours"] for row in rows),
        )
        title, billed = "Adjustments", f"billed in {words.period(usage['period'])}"
        yield Table("adjustments", title, columns, rows, subtitle=billed, total=total, in_terminal=True)


def _rows(cluster: ClusterReport) -> Iterator[dict[str, object]]:
    if usage := usage_of(cluster):
        for row in usage.get("adjustments", []):
            yield {"currency": usage["currency"], **row, **usage["period"], "charge": Decimal(row["charge"])}


SECTION = Section(
    findings=_findings, blocks=_blocks, sheets=[Sheet("adjustments.csv", _CSV_COLUMNS, _rows, needs_usage=True)]
)
