"""The cluster's utilization on each day."""

from collections.abc import Iterator, Mapping
from typing import Literal

from .. import words
from ..charts import Chart, Charts, shares_over_time
from ..lookups import both_periods, previous_of, usage_of
from ..schema.document import ClusterReport
from ..schema.performance import ResourceUse
from ..schema.usage import Usage
from ..section import Block, Metric, Section, Sheet
from ..table import Column, Table

_Resource = Literal["cpu", "gpu"]
_RESOURCES: tuple[_Resource, ...] = ("gpu", "cpu")
_Hours = Literal["allocated_hours", "reserved_hours", "idle_hours", "planned_down_hours", "down_hours"]
# The CSS class and name of each state, from the bottom of a bar to the top.
_STATES: dict[_Hours, tuple[str, str]] = {
    "allocated_hours": ("used", "allocated"),
    "reserved_hours": ("mixed", "reserved for waiting jobs"),
    "idle_hours": ("idle", "idle"),
    "planned_down_hours": ("maintenance", "planned down"),
    "down_hours": ("out", "down"),
}
_CSV_COLUMNS = ("period", "day", "resource", *_STATES, "total_hours", "allocated_share")


def _blocks(cluster: ClusterReport) -> Iterator[Block]:
    usage = usage_of(cluster)
    if not usage or "utilization" not in usage:
        return
    period, uses = words.period(usage["period"]), usage["utilization"]
    charts = [_chart(usage, resource, use) for resource in _RESOURCES if (use := uses[resource])]
    yield Charts("utilization", "Utilization", period, charts, f"Unknown. {uses['reason']}")
    rows = [{"resource": f"{name.upper()}-hours", **use} for name in _RESOURCES if (use := uses[name])]
    columns: list[Column[Mapping[str, object]]] = [Column("Resource", "text", "resource")]
    columns += [Column(name.capitalize(), "hours", key) for key, (_, name) in _STATES.items()]
    yield Table("utilization_hours", "Utilization", columns, rows, subtitle=period, on_page=False)


def _chart(usage: Usage, resource: _Resource, use: ResourceUse) -> Chart:
    days = [row for row in usage["utilization"]["days"] if row["resource"] == resource]
    out = words.share(use["down_hours"] + use["planned_down_hours"], use["total_hours"])
    total = f"{words.percent(use['allocated_share'])} allocated, {words.percent(out)} down"
    by_day = {row["day"]: [row[key] for key in _STATES] for row in days}
    chart = shares_over_time(f"{resource.upper()}s", total, list(_STATES.values()), by_day, usage["period"])
    before = previous["utilization"][resource] if (previous := previous_of(usage)) else None
    if before is None:
        return chart
    return chart._replace(line=(before["allocated_share"], f"{words.percent(before['allocated_share'])} before"))


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    samples = [
        ({"period": period, "resource": resource, "state": key.removesuffix("_hours")}, round(use[key] * 3600))
        for period, usage in both_periods(cluster)
        for resource in _RESOURCES
        if (use := usage["utilization"][resource])
        for key in _STATES
    ]
    yield Metric("utilization_seconds", "The cluster's CPU and GPU time by state, as sreport has it.", samples)


def _rows(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
    for period, usage in both_periods(cluster):
        yield from ({"period": period, **row} for row in usage["utilization"]["days"])


SECTION = Section(
    blocks=_blocks, metrics=_metrics, sheets=[Sheet("utilization.csv", _CSV_COLUMNS, _rows, needs_usage=True)]
)
