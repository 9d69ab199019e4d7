"""Each node's last known hardware: a file on the controller, and how a new reading compares with it."""

import json
from typing import Dict, List, Mapping, NamedTuple, Sequence, Tuple

from ._hardware import NodeRecord, node_record
from ._hostlist import expand, fold, natural_key
from ._stored_format import Document, StoredFormat

FILE_NAME = "hpcops-hardware.json"
MAX_MIB = 64


class Inventory(NamedTuple):
    """What a Cray or Moab host reported about nodes that are not in Ansible's inventory."""

    nodes: Sequence[str]
    partitions: Sequence[Mapping[str, object]]
    profile: str


class KnownHardware(NamedTuple):
    nodes: Dict[str, NodeRecord]
    inventories: Dict[str, Inventory]  # by the group of the reporting host


def _parse(data: Document) -> KnownHardware:
    nodes = {}
    for entry in data["nodes"]:
        record = node_record("", entry["hardware"], f"{FILE_NAME}: {entry['names']}")
        nodes.update({name: record._replace(name=name) for name in expand(entry["names"])})
    inventories = {
        group: Inventory(expand(entry["nodes"]), list(entry["partitions"]), entry["profile"])
        for group, entry in data["inventories"].items()
    }
    return KnownHardware(nodes, inventories)


# Version 2 adds the optional key `unaligned` to a GRES, and is written only if a GRES has that key.
_FORMAT = StoredFormat(2, _parse, "Restore the file, or remove it and run with every node reachable.", {1: dict})


def load(text: str, path: str = FILE_NAME) -> KnownHardware:
    """An empty text means that no hardware is known yet."""
    return _FORMAT.loads(text, path) if text else KnownHardware({}, {})


def dump(known: KnownHardware) -> str:
    alike: Dict[Tuple[object, ...], List[str]] = {}
    for name in sorted(known.nodes, key=natural_key):
        alike.setdefault(known.nodes[name][1:], []).append(name)
    nodes = []
    for names in alike.values():
        hardware = known.nodes[names[0]].as_dict()
        del hardware["name"]
        nodes.append({"names": fold(names), "hardware": hardware})
    inventories = {group: {**entry._asdict(), "nodes": fold(entry.nodes)} for group, entry in known.inventories.items()}
    version = 2 if any(gres.unaligned for node in known.nodes.values() for gres in node.gres) else 1
    document = {"format_version": version, "nodes": nodes, "inventories": inventories}
    return json.dumps(document, indent=1, sort_keys=True) + "\n"


def memory_slack_mb(memory_mb: int) -> int:
    """Return how much identical machines may differ because of firmware and kernel. It is less than any DIMM."""
    return min(memory_mb // 100, 1024)


def shrinkage(known: NodeRecord, found: NodeRecord) -> List[str]:
    """Describe each kind of hardware that the node has lost."""
    losses = []
    if found.cpus < known.cpus:
        losses.append(f"{found.cpus} CPUs of {known.cpus}")
    if found.memory_mb < known.memory_mb - memory_slack_mb(known.memory_mb):
        losses.append(f"{found.memory_mb} MiB of memory of {known.memory_mb}")
    for name in sorted({gres.name for gres in known.gres}):
        had, has = (sum(gres.amount for gres in node.gres if gres.name == name) for node in (known, found))
        if has < had:
            losses.append(f"{has} {name} of {had}")
    return losses
