"""The page's map of nodes: a tile for each of a few nodes, a cell for each of thousands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._hostlist import expand, natural_key
from . import words
from .schema import NodeGroup, Nodes
from .table import Table

_MOST_TILES = 72
_MOST_BANDS = 16
# The page stays quick to open. Beyond this the counts are whole, and the map says what it leaves out.
_MOST_CELLS = 25_000
_CELL_PIXELS = ((400, 20), (2500, 12), (_MOST_CELLS, 8))


class MappedNode(NamedTuple):
    name: str
    group: NodeGroup
    reason: str


class Drawing(NamedTuple):
    bands: list[tuple[str, list[MappedNode]]]  # nodes whose names begin alike
    cell_pixels: int  # 0 for tiles
    left_out: int


class NodeMap(NamedTuple):
    """A panel of the page."""

    key: str
    nodes: Nodes
    legend: Table  # each state, its number of nodes and their share

    def draw(self) -> Drawing:
        return _draw(self.nodes)


def _draw(nodes: Nodes) -> Drawing:
    reasons = {node["name"]: words.visible(words.short(node["reason"] or "", 120)) for node in nodes["problems"]}
    mapped = [
        MappedNode(name, group, reasons.get(name, ""))
        for group in nodes["groups"]
        for name in expand(group["hostlist"])
    ][:_MOST_CELLS]
    mapped.sort(key=lambda node: natural_key(node.name))
    pixels = 0 if len(mapped) <= _MOST_TILES else next(size for most, size in _CELL_PIXELS if len(mapped) <= most)
    return Drawing(_bands(mapped) if pixels else [("", mapped)], pixels, nodes["total"] - len(mapped))


def _bands(nodes: Sequence[MappedNode]) -> list[tuple[str, list[MappedNode]]]:
    """By rack where names tell it and racks are few, or else by the letters that names begin with."""
    for prefix in (re.compile(r".*?(?=[-_.]?\d+\D*$)|.*"), re.compile(r"[^\d._-]*")):
        bands: dict[str, list[MappedNode]] = {}
        for node in nodes:
            match = prefix.match(node.name)
            bands.setdefault(match.group() if match else "", []).append(node)
            if len(bands) > _MOST_BANDS:
                break
        else:
            return list(bands.items())
    return [("", list(nodes))]
