"""Converts Moab's nodes to node records and Slurm partitions."""

import collections
import re
from typing import Dict, List, Sequence, Tuple

from .._hardware import NodeRecord
from .._hostlist import fold, natural_key
from .._inventory import Inventory
from .replies import MoabNode

# The partition for nodes that have none, or whose partition name is invalid in Slurm, such as the keyword DEFAULT.
_OTHER_PARTITION = "moab"
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_FEATURE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:=+-]*")
_ADDRESS = re.compile(r"[0-9]+(?:\.[0-9]+){3}")


def hardware(nodes: Sequence[MoabNode]) -> Tuple[Inventory, List[Dict[str, str]]]:
    """Moab counts processors but not sockets or threads, so each node is one socket of single-threaded cores."""
    inventory = Inventory()
    members: Dict[str, List[str]] = {}
    names = _slurm_names(nodes)
    usable = {feature for feature in {f for node in nodes for f in node.features} if _FEATURE.fullmatch(feature)}
    for node in nodes:
        name = names[node.name]
        if not _NAME.fullmatch(name):
            inventory.skip(name, node.name, "its name is not a host name")
        elif not node.processors or not node.memory_mb:
            inventory.skip(name, node.name, "Moab does not know its processors or memory")
        else:
            features = tuple(sorted(usable.intersection(node.features)))
            inventory.nodes.append(NodeRecord(name, 1, node.processors, 1, node.memory_mb, (), features))
            fits = _NAME.fullmatch(node.partition) and node.partition.upper() != "DEFAULT"
            members.setdefault(node.partition if fits else _OTHER_PARTITION, []).append(name)
    # The first partition becomes the default.
    order = sorted(members, key=lambda name: (-len(members[name]), natural_key(name)))
    return inventory, [{"name": name, "Nodes": fold(members[name])} for name in order]


def _slurm_names(nodes: Sequence[MoabNode]) -> Dict[str, str]:
    """Use the short host name, as slurmd does. Keep the domain only if two nodes have the same short name."""
    short = {node.name: node.name if _ADDRESS.fullmatch(node.name) else node.name.partition(".")[0] for node in nodes}
    uses = collections.Counter(short.values())
    return {name: host if uses[host] == 1 else name for name, host in short.items()}
