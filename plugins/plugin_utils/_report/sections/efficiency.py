"""How much of the requested resources the jobs of each account and user used."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Literal

from .. import words
from ..lookups import both_periods, has_gpu_time, previous_of, usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.performance import EfficiencyRow
from ..schema.usage import Usage
from ..section import Metric, Section, Sheet, finding
from ..table import Column, Table

_Rows = Literal["by_account", "by_user"]
_FIGURES = tuple(key for key in EfficiencyRow.__annotations__ if key not in ("account", "user"))
_METRICS = {
    "cpu_efficiency": ("cpu_ratio", 1, "CPU time used, of that allocated."),
    "memory_efficiency": ("memory_ratio", 1, "Peak memory, of that requested."),
    "time_limit_used": ("time_limit_ratio", 1, "The time of completed jobs, of their time limits."),
    "overlong_limit_jobs": ("overlong_limit_jobs", 1, "Jobs whose time limit was far above need."),
    "idle_gpu_hours": ("idle_gpu_seconds", 3600, "GPU time of jobs that left their GPUs idle."),
    "failed_cost": ("failed_cost", 1, "The cost of jobs that failed, timed out or ran out of memory."),
}


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    """Report unknown efficiency as a finding, because there is then no table to show the notes."""
    usage = usage_of(cluster)
    if usage and not usage["efficiency"]["known"]:
        yield finding("info", "Efficiency is unknown", " ".join(usage["efficiency"]["notes"]))


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    usage = usage_of(cluster)
    if usage and "efficiency" in usage:
        account: Column[EfficiencyRow] = Column("Account", "account", "account")
        yield _table(usage, "by_account", "Efficiency per account", [account])
        yield _table(usage, "by_user", "Efficiency per user", [Column("User", "user", "user"), account])


def _table(usage: Usage, rows: _Rows, title: str, names: list[Column[EfficiencyRow]]) -> Table:
    efficiency, previous = usage["efficiency"], previous_of(usage)
    columns = [*names, Column("Jobs", "count", "jobs"), Column("CPU time used", "share", "cpu_efficiency")]
    if previous and (total := previous["efficiency"]["total"]) and total["cpu_jobs"]:
        before = {_key(row): row["cpu_efficiency"] for row in (total, *previous["efficiency"][rows])}
        columns.append(Column("Before", "share", lambda row: before.get(_key(row))))
    columns += [
        Column("Unused CPU-hours", "hours", _unused),
        Column("Memory used", "share", "memory_efficiency"),
        *([Column("Idle GPU-hours", "hours", "idle_gpu_hours")] if has_gpu_time(usage) else []),
        Column("Time limit used", "share", "time_limit_used"),
        Column("Limits far too long", "count", "overlong_limit_jobs"),
        Column("Failed jobs", "count", "failed_jobs"),
    ]
    if usage["currency"]:
        label = f"Their cost, {usage['currency']}"
        columns.append(Column(label, "money", lambda row: row["failed_cost"] and Decimal(row["failed_cost"])))
    notes = ["A dash is unknown. A limit is far too long where a completed job took under a quarter of it."]
    return Table(
        f"efficiency_{rows}",
        title,
        columns,
        efficiency[rows],
        subtitle=words.period(usage["period"]),
        total=efficiency["total"],
        omitted=efficiency["omitted"].get(rows, 0),
        note=" ".join([*notes, *efficiency["notes"]]),
    )


def _key(row: EfficiencyRow) -> tuple[str | None, str | None]:
    return row.get("account", ""), row.get("user", "")


def _unused(row: EfficiencyRow) -> float | None:
    used, allocated = row["cpu_hours_used"], row["cpu_hours_allocated"]
    return None if used is None or allocated is None else max(0, allocated - used)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    """An unknown value has no sample."""
    for period, usage in both_periods(cluster):
        levels: dict[str, _Rows] = {"efficiency": "by_account", "user_efficiency": "by_user"}
        for prefix, level in levels.items():
            rows: list[Mapping[str, object]] = [*usage["efficiency"][level]]
            labels = [{"period": period, **{name: str(row[name] or "") for name in _name_keys(row)}} for row in rows]
            for key, (name, scale, meaning) in _METRICS.items():
                known = ((own, row[key]) for own, row in zip(labels, rows, strict=True) if row[key] is not None)
                more = {"currency": usage["currency"]} if key == "failed_cost" else {}
                samples = [({**own, **more}, round(float(str(value)) * scale, 6)) for own, value in known]
                yield Metric(f"{prefix}_{name}", meaning, samples)


def _name_keys(row: Mapping[str, object]) -> list[str]:
    return [name for name in ("account", "user") if name in row]


def _sheet(rows: _Rows, names: tuple[str, ...]) -> Sheet:
    def cells(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
        for period, usage in both_periods(cluster):
            notes = " ".join([*usage["efficiency"]["notes"], *usage["notes"]])
            common = {"period": period, **usage["period"], "currency": usage["currency"], "notes": notes}
            yield from ({**common, **row} for row in usage["efficiency"][rows])

    columns = ("period", "since", "until", *names, *_FIGURES, "currency", "notes")
    return Sheet(f"efficiency_{rows}.csv", columns, cells, needs_usage=True)


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    metrics=_metrics,
    sheets=[_sheet("by_account", ("account",)), _sheet("by_user", ("account", "user"))],
)
