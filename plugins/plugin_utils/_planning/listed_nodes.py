"""Reads and validates slurm_nodes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand
from ...module_utils._slurm.conf.keys import spelt
from ...module_utils._slurm.conf.slurm_conf import LAYOUT, MEMORY, PER_NODE
from .values import Keys, by_key, line_keys, slurm_name


class ListedNode(NamedTuple):
    keys: Keys  # the keys that can be shared with other nodes
    unique_keys: Keys  # the node's addresses and port

    @property
    def is_complete(self) -> bool:
        """Whether the entry gives the CPU layout. Such an entry takes nothing from the discovered hardware."""
        return not self.keys.keys().isdisjoint(LAYOUT)


def read_nodes(entries: Iterable[Mapping[str, object]]) -> dict[str, ListedNode]:
    listed: dict[str, ListedNode] = {}
    defaults: dict[str, object] = {}
    for entry in entries:
        data = by_key(entry, "An entry of slurm_nodes")
        hostlist = str(data.pop("name", None) or data.pop("nodename", None) or "")
        if hostlist.upper() == "DEFAULT":
            defaults.update(data)
            continue
        where = f"slurm_nodes: {hostlist}"
        keys = line_keys({**defaults, **data}, where)
        for key in (*LAYOUT, *MEMORY):
            if not keys.get(key, "0").isdecimal():
                raise InputError(f"{where}: {spelt(key)} is {keys[key]!r}. Give a whole number with no unit.")
        names = expand(slurm_name(hostlist, "A name in slurm_nodes"))
        if not names:
            raise InputError("An entry of slurm_nodes has no name. Give a hostlist, such as gpu[01-08].")
        per_node = {key: _per_node_values(key, keys.pop(key), len(names), where) for key in PER_NODE if key in keys}
        for index, name in enumerate(names):
            if name in listed:
                raise InputError(f"The node {name} is in slurm_nodes twice. Keep one entry for it.")
            listed[name] = ListedNode(keys, {key: values[index] for key, values in per_node.items()})
    return listed


def _per_node_values(key: str, value: str, count: int, where: str) -> list[str]:
    items = expand(f"[{value.strip('[]')}]" if key == "port" else value)
    if len(items) not in (1, count):
        raise InputError(f"{where}: {spelt(key)} has {len(items)} items for {count} nodes. Give one for each node.")
    return items if len(items) == count else items * count
