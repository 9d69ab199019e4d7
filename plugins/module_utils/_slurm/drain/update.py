"""Giving nodes their reasons, with one command for all that get the same."""

from typing import Dict, List, Mapping, Sequence

from ..client import SlurmClient
from ..nodes import Node
from .reasons import Reason, joined


def set_reasons(slurm: SlurmClient, reasons: Mapping[Node, Sequence[Reason]], down: bool = False) -> None:
    """A node that has none left returns to service."""
    alike: Dict[str, List[Node]] = {}
    for node, own in reasons.items():
        alike.setdefault(joined(own), []).append(node)
    slurm.resume(alike.pop("", []))
    for text, nodes in alike.items():
        (slurm.down if down else slurm.drain)([node.name for node in nodes], text)
