"""Lookups in a cluster's entry that several parts of the report share."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from ...module_utils._slurm.nodes import PROBLEMS
from .schema.document import ClusterReport
from .schema.facts import Facts, NodeCounts, Nodes
from .schema.usage import Previous, StatementAdjustment, Usage, UsageRow

CAPACITY_STATES: tuple[Literal["allocated", "free", "unavailable"], ...] = ("allocated", "free", "unavailable")


def nodes_of(cluster: ClusterReport) -> Nodes | None:
    return cluster["slurm"].get("nodes") if cluster["slurm"] else None


def usage_of(cluster: ClusterReport) -> Usage | None:
    """Return the usage, or None if it was not counted."""
    usage = cluster["usage"]
    return usage if usage is not None and usage["available"] is True else None


def previous_of(usage: Usage) -> Previous | None:
    """Return the previous period, or None if it was not counted."""
    previous = usage.get("previous")
    return previous if previous is not None and previous["available"] is True else None


def both_periods(cluster: ClusterReport) -> Iterator[tuple[str, Usage | Previous]]:
    """Yield the current and the previous period, with the names used in CSV and Prometheus."""
    usage = usage_of(cluster)
    if usage and "waits" in usage:
        yield "current", usage
        if previous := previous_of(usage):
            yield "previous", previous


def rounded_cost(totals: UsageRow) -> str | None:
    """Return the sum of the accounts' rounded costs, so that the page never shows two totals that differ by a cent."""
    return totals["charge"] and str(Decimal(totals["charge"]) - Decimal(totals.get("adjustment") or 0))


def adjustment_text(adjustment: StatementAdjustment) -> str:
    """Describe an adjustment that is in another currency than its bill."""
    return f"An adjustment of {adjustment['charge']} {adjustment.get('currency')} for {adjustment['month']}"


def has_gpu_time(usage: Usage) -> bool:
    return bool(usage["totals"]["gpu_hours"])


def count_problem_nodes(nodes: NodeCounts) -> int:
    return sum(nodes["by_state"].get(state, 0) for state in PROBLEMS)


def count_failed_nodes(nodes: NodeCounts) -> int:
    """Count the problem nodes and the nodes that have not registered since the controller started."""
    return count_problem_nodes(nodes) + nodes["by_state"].get("unknown", 0)


def is_outage(nodes: NodeCounts) -> bool:
    return 2 * count_failed_nodes(nodes) > nodes["total"]


def count_long_running_jobs(slurm: Facts) -> int:
    return slurm["truncated"].get("long_running_jobs", len(slurm["long_running_jobs"]))


def count_omitted(slurm: Facts, path: str, listed: int) -> int:
    """Return how many entries were truncated from a list in the facts."""
    return slurm["truncated"].get(path, listed) - listed
