"""Checks whether a node may return to service."""

import os
from typing import Mapping, Optional

from ..._files import read_bytes
from ..._hardware import NodeRecord, node_record
from ..._known_hardware import FILE_NAME, MAX_MIB, load, shrinkage
from ..nodes import Node


def last_known(config_dir: str) -> Mapping[str, NodeRecord]:
    path = os.path.join(config_dir, FILE_NAME)
    return load(read_bytes(path, MAX_MIB).decode("utf-8", "replace"), path).nodes if os.path.exists(path) else {}


def hardware_problem(known: Optional[NodeRecord], found: Mapping[str, object]) -> Optional[str]:
    losses = shrinkage(known, node_record(known.name, found, "hardware")) if known else []
    return f"lost hardware: has {', '.join(losses)}" if losses else None


def has_registered(node: Optional[Node], since: int) -> bool:
    """Whether the controller has heard from a slurmd that started at `since` or later, by the node's own clock."""
    return node is not None and (node.slurmd_start_time or 0) >= since and "NOT_RESPONDING" not in node.flags


def registration_problem(node: Optional[Node], since: int, waited: int) -> Optional[str]:
    if node is not None and "INVALID_REG" in node.flags:
        return "slurmd registered with less hardware than slurm.conf gives the node"
    if has_registered(node, since):
        return None
    return f"slurmd did not register within {waited} seconds (maintenance_check_timeout)"
