"""The period's main figures compared with the previous period."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from .. import words
from ..lookups import previous_of, rounded_cost, usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.performance import EfficiencyRow
from ..schema.usage import Previous, Usage
from ..section import Section, finding
from ..table import Column, Table

_Figure = tuple[str, float | None, Callable[[float], str]]


def _figures(usage: Usage | Previous) -> Iterator[_Figure]:
    def money(amount: float) -> str:
        return f"{words.money(str(amount))} {usage['currency']}"

    def used(resource: Literal["cpu", "gpu"]) -> float | None:
        return use["allocated_share"] if (use := usage["utilization"][resource]) else None

    waits = usage["waits"]
    total: Mapping[str, object] | EfficiencyRow = usage["efficiency"]["total"] or {}

    def efficiency(key: str) -> float | None:
        return None if total.get(key) is None else float(str(total.get(key)))

    yield "CPUs allocated", used("cpu"), words.percent
    yield "GPUs allocated", used("gpu"), words.percent
    yield "Jobs started", waits["jobs"], words.count
    yield "Median wait", waits["median_seconds"], words.duration
    yield "95% waited at most", waits["p95_seconds"], words.duration
    yield "CPU time used", efficiency("cpu_efficiency"), words.percent
    yield "Memory used", efficiency("memory_efficiency"), words.percent
    yield "Time limits used", efficiency("time_limit_used"), words.percent
    yield "Idle GPU-hours", efficiency("idle_gpu_hours"), words.hours
    yield "Cost of failed jobs", efficiency("failed_cost"), money
    yield "Cost", float(cost) if (cost := rounded_cost(usage["totals"])) else None, money


def _change(now: float | None, before: float | None, show: Callable[[float], str]) -> str | None:
    if now is None or before is None:
        return None
    if show is words.percent:
        points = round(100 * now) - round(100 * before)
        return _sign(points) + words.count(abs(points), "point")
    if show is words.duration:
        return _sign(now - before) + words.duration(abs(now - before))
    return f"{now / before - 1:+.0%}" if before else None


def _sign(difference: float) -> str:
    if difference == 0:
        return ""
    return "+" if difference > 0 else "-"


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    usage = usage_of(cluster)
    if not usage or "waits" not in usage:
        return
    previous = previous_of(usage)
    rows: list[Mapping[str, object]] = []
    for (name, now, show), (_, before, show_before) in zip(_figures(usage), _figures(previous or usage), strict=True):
        texts = ("unknown" if now is None else show(now)), ("unknown" if before is None else show_before(before))
        if usage["currency"] or not name.startswith("Cost"):
            rows.append({"name": name, "now": texts[0], "before": texts[1], "change": _change(now, before, show)})
    labels = {"name": "Figure", "now": "This period", **({"before": "Before", "change": "Change"} if previous else {})}
    columns: list[Column[Mapping[str, object]]] = [Column(label, "text", key) for key, label in labels.items()]
    notes = ["What is used is a part of what jobs asked for."]
    notes += [f"Before is {words.period(previous['period'])}.", *previous["notes"]] if previous else []
    yield Table(
        "comparison",
        "How the cluster is doing",
        columns,
        rows,
        subtitle=words.period(usage["period"]),
        note=" ".join(notes),
        in_terminal=True,
    )


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    usage = usage_of(cluster)
    previous = usage.get("previous") if usage else None
    if previous and previous["notes"]:
        title = "The period before may be incomplete" if previous["available"] else "The period before is missing"
        yield finding("info", title, " ".join(previous["notes"]), "comparison")


SECTION = Section(findings=_findings, blocks=_blocks)
