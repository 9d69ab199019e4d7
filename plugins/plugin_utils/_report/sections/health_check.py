"""The nodes that the health check has drained, and why."""

from collections.abc import Iterator, Mapping

from ....module_utils._hostlist import fold
from .. import words
from ..schema.document import ClusterReport, Finding
from ..schema.facts import DrainedNode, HealthCheck
from ..section import Metric, Section, finding
from ..table import Column, Table


def _health_of(cluster: ClusterReport) -> HealthCheck | None:
    return cluster["slurm"].get("health_check") if cluster["slurm"] else None


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    """While the health check is enabled, the general finding for drained nodes covers its nodes."""
    health = _health_of(cluster)
    if health and health["drained"] and not health["enabled"]:
        names = words.short(fold(node["name"] for node in health["nodes"]), 200)
        yield finding(
            "warning",
            f"{words.count(health['drained'], 'node')} drained by a health check that no longer runs",
            f"Nothing will resume {names}. Use drain.yml with drain_state=resumed and drain_force=true.",
            "health_check",
        )


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    health = _health_of(cluster)
    if not health:
        return
    by_fault: dict[str, list[DrainedNode]] = {}
    for node in health["nodes"]:
        by_fault.setdefault(node["fault"], []).append(node)
    rows = [
        {
            "nodes": fold(node["name"] for node in same),
            "count": len(same),
            "fault": fault,
            "time": min((node["time"] for node in same if node["time"]), default=None),
        }
        for fault, same in sorted(by_fault.items(), key=lambda pair: -len(pair[1]))
    ]
    columns: list[Column[Mapping[str, object]]] = [
        Column("Nodes", "node", "nodes"),
        Column("Count", "count", "count"),
        Column("What fails", "long", "fault"),
        Column("Since", "moment", "time"),
    ]
    unlisted = health["drained"] - len(health["nodes"])
    note = f"{words.count(unlisted, 'more node')}, not listed" if unlisted else ""
    yield Table("health_check", "Drained by the health check", columns, rows, note=note, in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    health = _health_of(cluster)
    if health and (health["enabled"] or health["drained"]):
        yield Metric("health_check_enabled", "1 while Slurm runs the health check.", [({}, int(health["enabled"]))])
        yield Metric("health_check_drained_nodes", "Nodes that the health check drained.", [({}, health["drained"])])
        yield Metric(
            "health_check_fault",
            "1 for a node that the health check drained.",
            [({"node": node["name"], "fault": node["fault"]}, 1) for node in health["nodes"]],
        )


SECTION = Section(findings=_findings, blocks=_blocks, metrics=_metrics)
