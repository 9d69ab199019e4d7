"""Reads Moab once, and reports the idle nodes and the hardware."""

import time
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional

from .client import MoabClient
from .hardware import hardware
from .idle import PlannedJob, availability, parse_walltime
from .pools import parse_pools, select


class MoabOptions(NamedTuple):
    account: Optional[str]
    features: Optional[List[str]]
    all: bool
    walltime: Optional[str]
    pools: Optional[Mapping[str, object]]
    nodes_src: Optional[str]
    reservations_src: Optional[str]
    fold: bool


def query_nodes(moab: MoabClient, options: MoabOptions, warn: Callable[[str], None]) -> Dict[str, object]:
    """Return the result of moab_idlenodes."""
    account = (options.account or "").strip() or None
    selection = select(account, options.features, parse_pools(options.pools or {}))
    walltime = parse_walltime(options.walltime)

    # Saved nodes and live reservations would describe two different moments.
    nodes_only = bool(options.nodes_src) and not options.reservations_src
    # Read the reservations first. One that is created between the two replies is then unknown, and blocks its nodes.
    reservations = [] if nodes_only else moab.reservations(options.reservations_src)
    nodes = moab.nodes(options.nodes_src)

    matching = [node for node in nodes if selection.matches(node)]
    if not options.all:
        matching = [node for node in matching if node.state == "Idle"]
    states = availability(matching, reservations, PlannedJob(account, time.time(), walltime))
    if nodes_only and any(node.state == "Reserved-Idle" for node in states):
        warn("Without reservations_src, every reservation that a node names is taken to block it.")

    inventory, partitions = hardware(nodes)
    return {
        "idle": [node.name for node in states if node.idle],
        "nodes": [dict(node._asdict()) for node in states if node.idle or options.all],
        "features": sorted(selection.features),
        "hardware": inventory.node_dicts(options.fold),
        "partitions": partitions,
        "left_out": inventory.skipped_dicts(),
    }
