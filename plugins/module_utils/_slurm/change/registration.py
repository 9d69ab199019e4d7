"""Confirms that the controller answers and that the nodes have registered."""

from typing import Dict, List, Sequence, Tuple

from ..._errors import CommandError
from ..._hostlist import fold
from ..._waiting import wait_until
from ..client import SlurmClient
from ..nodes import Node


def await_registration(slurm: SlurmClient, names: Sequence[str], seconds: float) -> Tuple[List[str], str]:
    """Return the unregistered nodes and a message about them. Raise an error if the controller does not answer."""
    nodes: Dict[str, Node] = {}

    def missing() -> List[str]:
        return [name for name in names if name not in nodes or not is_registered(nodes[name])]

    def rejected() -> List[Node]:
        return [nodes[name] for name in missing() if name in nodes and "INVALID_REG" in nodes[name].flags]

    def all_registered_or_rejected() -> bool:
        try:
            nodes.update((node.name, node) for node in slurm.nodes())
        except CommandError as error:
            raise CommandError(f"The Slurm controller does not answer. {error}") from error
        return len(rejected()) == len(missing())

    wait_until(all_registered_or_rejected, seconds)
    cause = "".join(f"{node.name} is rejected: {node.reason}. " for node in rejected()[:1])
    return missing(), (
        f"{fold(missing())} have not registered with the controller. {cause}Read slurmd's log on those nodes. "
        "Check the munge key, the clock, and that Slurm's ports are open in both directions. "
        "If the nodes are only slow, raise slurm_timeout."
    )


def is_registered(node: Node) -> bool:
    silent = node.state == "unknown" or not node.flags.isdisjoint(("NOT_RESPONDING", "INVALID_REG"))
    return node.slurmd_start_time is not None and not silent
