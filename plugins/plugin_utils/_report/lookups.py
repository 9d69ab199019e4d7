"""What several parts of the report read from a cluster's entry."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from ...module_utils._slurm.nodes import PROBLEMS
from .schema.document import Cluster
from .schema.facts import Facts, NodeCounts, Nodes
from .schema.usage import Previous, Usage, UsageRow

CAPACITY_STATES: tuple[Literal["allocated", "free", "unavailable"], ...] = ("allocated", "free", "unavailable")


def nodes_of(cluster: Cluster) -> Nodes | None:
    return cluster["slurm"].get("nodes") if cluster["slurm"] else None


def usage_of(cluster: Cluster) -> Usage | None:
    """None unless usage was counted."""
    usage = cluster["usage"]
    return usage if usage is not None and usage["available"] is True else None


def previous_of(usage: Usage) -> Previous | None:
    """None unless the period before was counted."""
    previous = usage.get("previous")
    return previous if previous is not None and previous["available"] is True else None


def both_periods(cluster: Cluster) -> Iterator[tuple[str, Usage | Previous]]:
    """With the names that CSV and Prometheus have for them."""
    usage = usage_of(cluster)
    if usage and "waits" in usage:
        yield "current", usage
        if previous := previous_of(usage):
            yield "previous", previous


def rounded_cost(totals: UsageRow) -> str | None:
    """The sum of the accounts' rounded costs, so that the page has one total and not two that differ by a cent."""
    return totals["charge"] and str(Decimal(totals["charge"]) - Decimal(totals.get("adjustment") or 0))


def has_gpu_time(usage: Usage) -> bool:
    return bool(usage["totals"]["gpu_hours"])


def count_problem_nodes(nodes: NodeCounts) -> int:
    return sum(nodes["by_state"].get(state, 0) for state in PROBLEMS)


def count_failed_nodes(nodes: NodeCounts) -> int:
    """With those that have not registered since the controller started."""
    return count_problem_nodes(nodes) + nodes["by_state"].get("unknown", 0)


def is_outage(nodes: NodeCounts) -> bool:
    return 2 * count_failed_nodes(nodes) > nodes["total"]


def count_long_running_jobs(slurm: Facts) -> int:
    return slurm["truncated"].get("long_running_jobs", len(slurm["long_running_jobs"]))


def count_omitted(slurm: Facts, path: str, listed: int) -> int:
    """How many entries were cut from one of the facts' lists."""
    return slurm["truncated"].get(path, listed) - listed
