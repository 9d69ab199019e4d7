"""The whole question: read Moab once, and say what is idle and what there is."""

import time
from typing import Any, Callable, Dict, Mapping

from .client import MoabClient
from .hardware import hardware
from .idle import Request, availability, parse_walltime
from .pools import select


def survey(moab: MoabClient, options: Mapping[str, Any], warn: Callable[[str], None]) -> Dict[str, Any]:
    """The result of moab_idlenodes for its options."""
    account = (options["account"] or "").strip() or None
    selection = select(account, options["features"], options["pools"])
    walltime = parse_walltime(options["walltime"])

    # Saved nodes and today's reservations would describe two different moments.
    nodes_only = bool(options["nodes_src"]) and not options["reservations_src"]
    # Reservations first: one that is made between the two replies is then unknown, and blocks.
    reservations = [] if nodes_only else moab.reservations(options["reservations_src"])
    nodes = moab.nodes(options["nodes_src"])

    matching = [node for node in nodes if selection.matches(node)]
    if not options["all"]:
        matching = [node for node in matching if node.state == "Idle"]
    states = availability(matching, reservations, Request(account, time.time(), walltime))
    if nodes_only and any(node.state == "Reserved-Idle" for node in states):
        warn("Without reservations_src, every reservation that a node names is taken to block it.")

    inventory, partitions = hardware(nodes)
    return {
        "idle": [node.name for node in states if node.idle],
        "nodes": [dict(node._asdict()) for node in states if node.idle or options["all"]],
        "features": sorted(selection.features),
        "hardware": inventory.node_dicts(options["fold"]),
        "partitions": partitions,
        "left_out": inventory.skipped_dicts(),
    }
