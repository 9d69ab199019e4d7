"""Confirming that the controller answers and the nodes have registered."""

from typing import Dict, List, Sequence, Tuple

from ..._errors import CommandError
from ..._hostlist import fold
from ..._waiting import wait_until
from ..client import SlurmClient
from ..nodes import Node


def await_registration(slurm: SlurmClient, names: Sequence[str], seconds: float) -> Tuple[List[str], str]:
    """The nodes that have not registered, and a message for them. Raises if the controller does not answer."""
    nodes: Dict[str, Node] = {}

    def missing() -> List[str]:
        return [name for name in names if name not in nodes or not is_registered(nodes[name])]

    def rejected() -> List[Node]:
        return [nodes[name] for name in missing() if name in nodes and "INVALID_REG" in nodes[name].flags]

    def none_is_awaited() -> bool:
        try:
            nodes.update((node.name, node) for node in slurm.nodes())
        except CommandError as error:
            raise CommandError(f"The Slurm controller does not answer. {error}") from error
        return len(rejected()) == len(missing())

    wait_until(none_is_awaited, seconds)
    cause = "".join(f"{node.name} is rejected: {node.reason}. " for node in rejected()[:1])
    return missing(), (
        f"{fold(missing())} have not registered with the controller. {cause}Read slurmd's log there, and check "
        "the munge key, the clock and that Slurm's ports are open both ways. "
        "If they are only slow, raise slurm_timeout."
    )


def is_registered(node: Node) -> bool:
    silent = node.state == "unknown" or not node.flags.isdisjoint(("NOT_RESPONDING", "INVALID_REG"))
    return node.slurmd_start_time is not None and not silent
