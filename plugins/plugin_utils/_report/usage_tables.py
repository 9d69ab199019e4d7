"""The tables of a period's usage and cost, and of budgets."""

from collections.abc import Iterator
from decimal import Decimal

from . import words
from .tables import Column, Row, Table, with_rows


def usage_tables(cluster: Row) -> dict[str, Table]:
    usage = cluster["usage"]
    tables = [*_spending(usage), *_waste(usage)] if usage and usage["available"] else []
    return with_rows([*tables[:1], _budgets(cluster["budgets"]), *tables[1:]])


def has_gpu_time(usage: Row) -> bool:
    return bool(usage["totals"]["gpu_hours"])


def _spending(usage: Row) -> Iterator[Table]:
    currency, totals = usage["currency"], usage["totals"]
    amounts = [Column("Jobs", "count", "jobs"), Column("CPU-hours", "hours", "cpu_hours")]
    gpu_hours = Column("GPU-hours", "hours", "gpu_hours")
    if has_gpu_time(usage):
        amounts.append(gpu_hours)
    measure = "cost" if currency else "gpu_hours" if has_gpu_time(usage) else "cpu_hours"
    share = Column("Share", "share", lambda row: words.share(float(row[measure]), float(totals[measure])))

    def cost(key: str) -> list[Column]:
        def amount(row: Row) -> Decimal | None:
            # Without a price it is not known to be free.
            unpriced = row["unpriced_cpu_hours"] or row["unpriced_gpu_hours"]
            return None if unpriced and not Decimal(row["cost"]) else Decimal(row[key])

        return [Column(f"Cost, {currency}", "money", amount)] if currency else []

    title = "Cost per account" if currency else "Usage per account"
    yield Table(
        "accounts", title, [Column("Account", "text", "account"), *amounts, *cost("charge"), share], usage["accounts"]
    )
    columns = [Column("User", "text", "user"), *amounts, *cost("cost"), share]
    yield Table("spenders", "Usage per user", columns, usage["users"], usage["omitted"]["users"])
    columns = [Column("Type", "text", "gpu_type"), amounts[0], gpu_hours, *cost("cost")]
    yield Table("gpu_time", "GPU time by type", columns, usage["gpu_types"])
    if currency:
        columns = [
            Column("Partition", "text", "partition"),
            Column("Resource", "text", lambda row: f"GPU {row['gpu_type']}" if row["gpu_type"] else "CPU"),
            Column("Hours", "hours", "hours"),
        ]
        yield Table("unpriced", "Usage with no price", columns, usage["unpriced"])


def _waste(usage: Row) -> Iterator[Table]:
    if not has_gpu_time(usage):
        return
    waste, low = usage["waste"], usage["waste"]["low_utilization"]
    causes = {"FAILED": "Failed", "TIMEOUT": "Timed out", "OUT_OF_MEMORY": "Out of memory"}
    rows = [{"cause": causes.get(state, state), **lost} for state, lost in waste["by_state"].items()]
    known = low["known"]
    rows.append(
        {
            "cause": f"GPUs under {low['threshold']}% busy" + ("" if known else ": unknown"),
            "jobs": low["jobs"] if known else None,
            "gpu_hours": low["gpu_hours"] if known else None,
        }
    )
    total = usage["totals"]["gpu_hours"]
    columns = [
        Column("Cause", "long", "cause"),
        Column("Jobs", "count", "jobs"),
        Column("GPU-hours", "hours", "gpu_hours"),
        Column("Share", "share", lambda row: row["gpu_hours"] and row["gpu_hours"] / total),
    ]
    yield Table("waste", "Wasted GPU time", columns, rows, note="" if known else low["reason"])
    columns = [
        *(Column(label, "text", key) for label, key in (("Job", "id"), ("User", "user"), ("Account", "account"))),
        Column("GPUs", "count", "gpus"),
        Column("GPU-hours", "hours", "gpu_hours"),
        Column("Busy", "share", lambda row: row["utilization"] / 100),
    ]
    yield Table("idle_gpus", "Jobs that left their GPUs idle", columns, low["worst"] or [])


def _budgets(budgets: list[Row]) -> Table:
    def amount(label: str, key: str) -> Column:
        return Column(label, "money", lambda row: Decimal(row[key]))

    def runs_out(row: Row) -> str | None:
        return row["runs_out"] if Decimal(row["remaining"]) else "used up"

    columns = [
        Column("Account", "text", lambda row: row["account"] + " (not enforced)" * (not row["enforced"])),
        Column("Currency", "text", "currency"),
        *map(amount, ("Budget", "Spendable", "Spent", "Remaining"), ("amount", "spendable", "spent", "remaining")),
        Column("Used", "share", lambda row: 1 - words.share(float(row["remaining"]), float(row["spendable"]))),
        amount("Per day", "daily_spend"),
        Column("Runs out", "text", runs_out),
        Column("Resets", "text", "resets"),
    ]
    return Table("budgets", "Budgets", columns, sorted(budgets, key=lambda row: row["runs_out"] or "never"))
