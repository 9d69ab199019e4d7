"""The nodes imported from another system: their records, the nodes that were left out, and warnings."""

from typing import Dict, Iterable, List, NamedTuple, Tuple

from ._hardware import NodeRecord
from ._hostlist import fold, natural_key
from ._wording import short_list


class Skipped(NamedTuple):
    name: str
    id: str  # the node's name in the other system
    reason: str


class Inventory:
    def __init__(self) -> None:
        self.nodes: List[NodeRecord] = []
        self.skipped: List[Skipped] = []
        self._concerns: Dict[str, List[str]] = {}

    def skip(self, name: str, own_id: str, reason: str, unexpected: bool = False) -> None:
        self.skipped.append(Skipped(name, own_id, reason))
        if unexpected:
            self.warn(name, f"left out: {reason}.")

    def warn(self, name: str, concern: str) -> None:
        self._concerns.setdefault(concern, []).append(name)

    def warnings(self) -> List[str]:
        """Return one warning for each concern, however many nodes share it."""
        return [f"{some_of(names)}: {concern}" for concern, names in sorted(self._concerns.items())]

    def node_dicts(self, folded: bool) -> List[Dict[str, object]]:
        """Return the records in natural order. With `folded`, identical nodes share a record named by a hostlist."""
        alike: Dict[Tuple[object, ...], List[NodeRecord]] = {}
        for node in self.nodes:
            alike.setdefault(node[1:], []).append(node)
        records: List[Dict[str, object]] = []
        for nodes in alike.values():
            shared, names = nodes[0].as_dict(), [node.name for node in nodes]
            records += [{**shared, "name": name} for name in ([fold(names)] if folded else names)]
        return sorted(records, key=lambda record: natural_key(str(record["name"]).replace("[", "")))

    def skipped_dicts(self) -> List[Dict[str, str]]:
        return [dict(entry._asdict()) for entry in sorted(self.skipped, key=lambda entry: natural_key(entry.name))]


def some_of(names: Iterable[str]) -> str:
    """List up to five names for a message, followed by the number of others."""
    return short_list(sorted(set(names), key=natural_key), 5)
