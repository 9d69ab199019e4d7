"""The page's map of nodes: a tile for each of a few nodes, a cell for each of thousands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._hostlist import expand, natural_key
from . import words
from .schema.facts import NodeGroup, Nodes
from .table import Table

_MOST_TILES = 72
_MOST_BANDS = 16
# The page stays quick to open. Beyond this the counts are whole, and the map says what it leaves out.
_MOST_CELLS = 25_000
# Up to so many nodes: a cell's pixels, and the cells that share a label.
_SIZES = ((400, 20, 50), (2500, 12, 80), (_MOST_CELLS, 8, 250))


class MappedNode(NamedTuple):
    name: str
    group: NodeGroup
    reason: str

    @property
    def use(self) -> str:
        return _in_words(self.group)


class Drawing(NamedTuple):
    runs: list[list[MappedNode]]  # nodes in a row whose names begin alike
    cell_pixels: int  # 0 for tiles
    left_out: int


class NodeMap(NamedTuple):
    """A panel of the page."""

    key: str
    title: str
    nodes: Nodes
    legend: Table  # each state, its number of nodes and their share

    def draw(self) -> Drawing:
        return _draw(self.nodes)

    def groups(self) -> list[tuple[str, str, str]]:
        """Every node, drawn or not, for the page's search: a hostlist, its state, and that in words."""
        return [(group["hostlist"], group["state"], _in_words(group)) for group in self.nodes["groups"]]


def _in_words(group: NodeGroup) -> str:
    gpus = f" and {group['gpus_allocated']} of {group['gpus']} GPUs" if group["gpus"] else ""
    return f"{words.state(group['state'])}, {group['cpus_allocated']} of {group['cpus']} CPUs{gpus} in use"


def _draw(nodes: Nodes) -> Drawing:
    reasons = {node["name"]: words.visible(words.short(node["reason"] or "", 120)) for node in nodes["problems"]}
    mapped = [
        MappedNode(name, group, reasons.get(name, ""))
        for group in nodes["groups"]
        for name in expand(group["hostlist"])
    ][:_MOST_CELLS]
    mapped.sort(key=lambda node: natural_key(node.name))
    if len(mapped) <= _MOST_TILES:
        return Drawing([mapped], 0, nodes["total"] - len(mapped))
    _, pixels, length = next(size for size in _SIZES if len(mapped) <= size[0])
    runs = [band[at : at + length] for band in _bands(mapped) for at in range(0, len(band), length)]
    return Drawing(runs, pixels, nodes["total"] - len(mapped))


def _bands(nodes: Sequence[MappedNode]) -> list[list[MappedNode]]:
    """By rack where names tell it and racks are few, or else by the letters that names begin with."""
    for prefix in (re.compile(r".*?(?=[-_.]?\d+\D*$)|.*"), re.compile(r"[^\d._-]*")):
        bands: dict[str, list[MappedNode]] = {}
        for node in nodes:
            match = prefix.match(node.name)
            bands.setdefault(match.group() if match else "", []).append(node)
            if len(bands) > _MOST_BANDS:
                break
        else:
            return list(bands.values())
    return [list(nodes)]
