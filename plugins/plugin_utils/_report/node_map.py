"""The page's node map: tiles for a small cluster, and small cells for a large one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._hostlist import expand, natural_key
from . import words
from .schema.facts import NodeGroup, Nodes
from .table import Table

_MAX_TILES = 72
_MAX_BANDS = 16
# This limit keeps the page fast. Above it the counts are still complete, and the map says what it omits.
_MAX_CELLS = 25_000
# Each entry has the maximum number of nodes, the cell size in pixels, and the cells for each label.
_SIZES = ((400, 20, 50), (2500, 12, 80), (_MAX_CELLS, 8, 250))


class MappedNode(NamedTuple):
    name: str
    group: NodeGroup
    reason: str

    @property
    def use(self) -> str:
        return _describe(self.group)


class Drawing(NamedTuple):
    runs: list[list[MappedNode]]  # consecutive nodes with the same name prefix
    cell_pixels: int  # 0 for tiles
    left_out: int


class NodeMap(NamedTuple):
    """A panel of the page."""

    key: str
    title: str
    nodes: Nodes
    legend: Table  # each state with its number and share of nodes

    def draw(self) -> Drawing:
        return _draw(self.nodes)

    def groups(self) -> list[tuple[str, str, str]]:
        """Return the hostlist, state and description of all nodes, drawn or not, for the page's search."""
        return [(group["hostlist"], group["state"], _describe(group)) for group in self.nodes["groups"]]


def _describe(group: NodeGroup) -> str:
    gpus = f" and {group['gpus_allocated']} of {group['gpus']} GPUs" if group["gpus"] else ""
    return f"{words.state(group['state'])}, {group['cpus_allocated']} of {group['cpus']} CPUs{gpus} in use"


def _draw(nodes: Nodes) -> Drawing:
    reasons = {node["name"]: words.visible(words.short(node["reason"] or "", 120)) for node in nodes["problems"]}
    mapped = [
        MappedNode(name, group, reasons.get(name, ""))
        for group in nodes["groups"]
        for name in expand(group["hostlist"])
    ][:_MAX_CELLS]
    mapped.sort(key=lambda node: natural_key(node.name))
    if len(mapped) <= _MAX_TILES:
        return Drawing([mapped], 0, nodes["total"] - len(mapped))
    _, pixels, length = next(size for size in _SIZES if len(mapped) <= size[0])
    runs = [band[at : at + length] for band in _bands(mapped) for at in range(0, len(band), length)]
    return Drawing(runs, pixels, nodes["total"] - len(mapped))


def _bands(nodes: Sequence[MappedNode]) -> list[list[MappedNode]]:
    """Group nodes by rack if the names show a few racks, or else by the leading letters of the names."""
    for prefix in (re.compile(r".*?(?=[-_.]?\d+\D*$)|.*"), re.compile(r"[^\d._-]*")):
        bands: dict[str, list[MappedNode]] = {}
        for node in nodes:
            match = prefix.match(node.name)
            bands.setdefault(match.group() if match else "", []).append(node)
            if len(bands) > _MAX_BANDS:
                break
        else:
            return list(bands.values())
    return [list(nodes)]
