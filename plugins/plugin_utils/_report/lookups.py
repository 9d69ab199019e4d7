"""What several parts of the report read from a cluster's entry."""

from typing import Literal

from ...module_utils._slurm.nodes import PROBLEMS
from .schema import Cluster, Facts, Nodes, Usage

CAPACITY_STATES: tuple[Literal["allocated", "free", "unavailable"], ...] = ("allocated", "free", "unavailable")


def nodes_of(cluster: Cluster) -> Nodes | None:
    return cluster["slurm"].get("nodes") if cluster["slurm"] else None


def usage_of(cluster: Cluster) -> Usage | None:
    """None unless usage was counted."""
    usage = cluster["usage"]
    return usage if usage is not None and usage["available"] is True else None


def has_gpu_time(usage: Usage) -> bool:
    return bool(usage["totals"]["gpu_hours"])


def count_problem_nodes(nodes: Nodes) -> int:
    return sum(nodes["by_state"].get(state, 0) for state in PROBLEMS)


def count_long_running_jobs(slurm: Facts) -> int:
    return slurm["truncated"].get("long_running_jobs", len(slurm["long_running_jobs"]))


def count_omitted(slurm: Facts, path: str, listed: int) -> int:
    """How many entries were cut from one of the facts' lists."""
    return slurm["truncated"].get(path, listed) - listed
