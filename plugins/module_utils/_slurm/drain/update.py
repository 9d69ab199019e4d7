"""Sets the reasons of nodes, with one command for all nodes that get the same reason."""

from typing import Dict, List, Mapping, Sequence

from ..client import SlurmClient
from ..nodes import Node
from .reasons import Reason, joined


def set_reasons(slurm: SlurmClient, reasons: Mapping[Node, Sequence[Reason]], down: bool = False) -> None:
    """Drain or down each node with its reasons. A node with no reason returns to service."""
    by_reason: Dict[str, List[Node]] = {}
    for node, own in reasons.items():
        by_reason.setdefault(joined(own), []).append(node)
    slurm.resume(by_reason.pop("", []))
    for text, nodes in by_reason.items():
        (slurm.down if down else slurm.drain)([node.name for node in nodes], text)
