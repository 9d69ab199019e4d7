"""Each account's usage and cost in the period."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time

from .. import words
from ..lookups import adjustment_text, has_gpu_time, usage_of
from ..schema.document import ClusterReport
from ..schema.usage import Usage, UsageRow
from ..section import Headline, Metric, Section
from ..table import Column, Table
from ..usage_columns import money_table, usage_columns, usage_sheet

_LEDGER_COLUMNS = ("department", "department_path", "cost_centre", "closed")


def _headlines(cluster: ClusterReport) -> Iterator[Headline]:
    usage = usage_of(cluster)
    if not usage:
        return
    totals = usage["totals"]
    hours, unit = (totals["gpu_hours"], "GPU-hours") if has_gpu_time(usage) else (totals["cpu_hours"], "CPU-hours")
    amount = words.count(hours) if hours >= 100 else words.hours(hours)
    jobs = words.count(totals["jobs"], "job")
    if usage["currency"] and totals["charge"]:
        charge = words.money(totals["charge"])
        yield Headline("Cost in the period", charge, usage["currency"], f"{amount} {unit}, {jobs}")
    else:
        yield Headline("Usage in the period", amount, unit, jobs)


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    if usage := usage_of(cluster):
        title = "Cost per account" if usage["currency"] else "Usage per account"
        columns: list[Column[UsageRow]] = [Column("Account", "account", "account"), *usage_columns(usage, "charge")]
        yield money_table(usage, "accounts", title, columns, usage["accounts"], in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    usage = usage_of(cluster)
    if not usage:
        return
    start = int(datetime.fromisoformat(usage["period"]["since"]).timestamp())
    yield Metric("usage_start_timestamp_seconds", "The start of the period that usage is counted in.", [({}, start)])
    yield Metric("usage_notes", "Reasons why the usage and cost may be incomplete.", [({}, len(usage["notes"]))])
    accounts = [({"account": row["account"]}, row) for row in usage["accounts"]]
    yield Metric(
        "usage_cpu_seconds",
        "An account's CPU time in the period.",
        [(labels, round(row["cpu_hours"] * 3600)) for labels, row in accounts],
    )
    yield Metric(
        "usage_gpu_seconds",
        "An account's GPU time in the period.",
        [
            ({**labels, "type": gpu_type}, round(hours * 3600))
            for labels, row in accounts
            for gpu_type, hours in row["gpu_hours_by_type"].items()
        ],
    )
    yield Metric(
        "usage_cost",
        "An account's cost in the period.",
        [({**labels, "currency": usage["currency"]}, row["cost"]) for labels, row in accounts if row["cost"]],
    )


def _ledger_rows(usage: Usage) -> Iterator[dict[str, object]]:
    """Add what a finance system needs to each account's row."""
    since, until = (datetime.fromisoformat(text) for text in (usage["period"]["since"], usage["period"]["until"]))
    months = (until.year - since.year) * 12 + until.month - since.month
    is_closed = since.day == until.day == 1 and months == len(usage.get("closed_months", [])) > 0
    is_closed = is_closed and since.time() == until.time() == time.min
    foreign = defaultdict(list)
    for one in usage.get("adjustments", []):
        if "currency" in one:
            foreign[one["account"]].append(f"{adjustment_text(one)} is not in the charge.")
    for row in usage["accounts"]:
        path = "/".join(row.get("departments", []))
        yield {**row, "department_path": path, "closed": is_closed, "notes": foreign[row["account"]]}


SECTION = Section(
    headlines=_headlines,
    blocks=_blocks,
    metrics=_metrics,
    sheets=[usage_sheet("chargeback.csv", ["account"], "charge", _ledger_rows, _LEDGER_COLUMNS)],
)
