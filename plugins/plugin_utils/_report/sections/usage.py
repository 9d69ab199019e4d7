"""The period's usage by day, user and GPU type, with warnings if it may be incomplete."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from .. import words
from ..charts import Chart, Charts, chart_over_time
from ..lookups import has_gpu_time, rounded_cost, usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.usage import Usage, UsageRow
from ..section import Block, Section, finding
from ..table import Column
from ..usage_columns import GPU_HOURS, JOBS, cost_columns, money_table, usage_columns, usage_sheet


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    usage = cluster["usage"]
    if usage and not usage["available"]:
        yield finding("info", "No usage or cost", " ".join(usage["notes"]))
    elif usage:
        yield from (finding("warning", "Usage may be incomplete", note) for note in usage["notes"])


def _blocks(cluster: ClusterReport) -> Iterator[Block]:
    usage = usage_of(cluster)
    if not usage:
        return
    charts = list(_charts(usage)) if usage["days"] else []
    yield Charts("usage_charts", "Usage over time", words.period(usage["period"]), charts, "No job ran in this period.")
    columns: list[Column[UsageRow]] = [Column("User", "user", "user"), Column("Account", "account", "account")]
    columns += usage_columns(usage, "cost")
    total, omitted = {**usage["totals"], "cost": rounded_cost(usage["totals"])}, usage["omitted"]["groups"]
    yield money_table(usage, "spenders", "Usage per user", columns, usage["groups"], total=total, omitted=omitted)
    columns = [Column("Type", "text", "gpu_type"), JOBS, GPU_HOURS, *cost_columns(usage, "cost")]
    yield money_table(usage, "gpu_time", "GPU time by type", columns, usage["gpu_types"], total=_gpu_total(usage))


def _gpu_total(usage: Usage) -> UsageRow:
    rows, total = usage["gpu_types"], usage["totals"].copy()
    total["jobs"], total["unpriced_cpu_hours"] = sum(row["jobs"] for row in rows), 0
    total["cost"] = None if "billing_hours" in total else str(sum(Decimal(row["cost"] or 0) for row in rows))
    return total


def _charts(usage: Usage) -> Iterator[Chart]:
    def chart(name: str, unit: str, total: str, value: Callable[[UsageRow], float]) -> Chart:
        return chart_over_time(name, unit, total, {row["day"]: value(row) for row in usage["days"]}, usage["period"])

    totals, currency = usage["totals"], usage["currency"]
    if has_gpu_time(usage):
        yield chart("GPU-hours", "GPU-hours", words.hours(totals["gpu_hours"]), lambda row: row["gpu_hours"])
    yield chart("CPU-hours", "CPU-hours", words.hours(totals["cpu_hours"]), lambda row: row["cpu_hours"])
    if currency and totals["charge"]:
        yield chart(
            "Cost", currency, f"{words.money(totals['charge'])} {currency}", lambda row: float(row["cost"] or 0)
        )


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    sheets=[
        usage_sheet("usage_by_user.csv", ["account", "user"], "cost", lambda usage: usage["groups"]),
        usage_sheet("usage_by_day.csv", ["day"], "cost", lambda usage: usage["days"]),
    ],
)
