"""Decides which retired hosts to drain and to remove. A node is removed only once it is drained and has no jobs."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ...module_utils._slurm.change.allow import Allowed
from ...module_utils._slurm.host.observed import RetiredNode
from .hosts import Hosts


class Retirement(NamedTuple):
    """The retired hosts. The dictionaries are keyed by inventory name."""

    staying: dict[str, RetiredNode]  # the nodes that stay in this run's files
    retiring: dict[str, str]  # the play's hosts that are still in the cluster, with their node names
    to_drain: list[str]  # Slurm node names

    @property
    def staying_for_good(self) -> dict[str, RetiredNode]:
        """The nodes that stay even after draining, because --limit excludes them."""
        return {name: node for name, node in self.staying.items() if name not in self.retiring}


def sort_out(hosts: Hosts, found: Mapping[str, RetiredNode], limit: Collection[str], check_mode: bool) -> Retirement:
    """`found` holds the cluster's nodes. Check mode drains nothing, so it shows an idle node as removed."""
    nodes = {name: found[host.name] for name, host in hosts.retired.items() if host.name in found}
    retiring = {name: hosts.retired[name].name for name in nodes if name in limit}
    removed = {name for name in retiring if nodes[name].can_go or (check_mode and not nodes[name].is_busy)}
    return Retirement(
        {name: node for name, node in nodes.items() if name not in removed},
        retiring,
        [node for name, node in retiring.items() if not nodes[name].can_go],
    )


def refusals(hosts: Hosts, allowed: Allowed) -> Iterator[str]:
    """Refuse to retire a host that has left its groups while the cluster still depends on it."""
    for name, host in hosts.retired.items():
        remains = host.survey.found.remains if host.survey else None
        if not remains:
            continue
        if remains.is_primary:
            yield (
                f"{name} is retired, but runs as the primary controller. Make it a backup in slurm_controller and "
                "run site.yml. Then retire it."
            )
        is_needed = remains.has_database or ("slurmdbd" in remains.running and not hosts.of("slurm_database"))
        if is_needed and not allowed.covers("database"):
            yield (
                f"{name} is retired, but has the accounts and their history. Move the database first, then add "
                '"database" to slurm_allow.'
            )
