"""Slurm's nodes as inventory hosts."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import TypedDict

from ..module_utils._errors import InputError
from ..module_utils._runner import Runner
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.nodes import COMMAND, PROBLEMS, Node, parse_nodes

# These groups exist even when empty, so that a playbook can name them on a healthy cluster.
STATE_GROUPS = tuple(f"state_{word}" for word in ("idle", "mixed", "allocated", *PROBLEMS))


class NodeVariable(TypedDict):
    """A host's `slurm_node`."""

    name: str
    address: str
    state: str
    base_state: str
    flags: list[str]
    reason: str
    partitions: list[str]
    features: list[str]
    cpus: int
    cpus_allocated: int
    memory_mb: int
    gpus: dict[str, int]
    gpus_allocated: dict[str, int]
    version: str


def read_hosts(bin_dir: str | None, timeout: int, host: str | None, ssh: Sequence[str]) -> list[NodeVariable]:
    """Return cacheable data for each node. If `host` is given, the command runs on that host through SSH."""
    if timeout < 1:
        raise InputError(f"timeout is {timeout}. Give a number of seconds, 1 or more.")
    if host:
        if not ssh:
            raise InputError("ssh_command is empty. Give a list such as [ssh, -l, admin].")
        remote = ["env", "LC_ALL=C", "SLURM_TIME_FORMAT=%s", os.path.join(bin_dir or "", COMMAND[0]), *COMMAND[1:]]
        output = Runner(None, timeout).run([*ssh, "-o", "BatchMode=yes", "--", host, shlex.join(remote)])
        # A login script may print a greeting first.
        start = re.search(r"^(NodeName=|No nodes in the system)", output, re.MULTILINE)
        nodes = parse_nodes(output[start.start() if start else 0 :])
    else:
        nodes = SlurmClient(Runner(bin_dir and os.path.expanduser(bin_dir), timeout)).nodes()
    return [_node_variable(node) for node in nodes]


def groups_of(node: NodeVariable) -> list[str]:
    # A drained node that is also down or not responding belongs to each of those groups.
    states = {node["state"], *({"down"} & {node["base_state"]})}
    if "NOT_RESPONDING" in node["flags"] and node["state"] in PROBLEMS:
        states.add("not_responding")
    kinds = {
        "partition": node["partitions"],
        "state": sorted(states),
        "feature": node["features"],
        "gpu": [*node["gpus"]],
    }
    return [re.sub(r"[^A-Za-z0-9_]", "_", f"{kind}_{name}") for kind, names in kinds.items() for name in names]


def _node_variable(node: Node) -> NodeVariable:
    return {
        "name": node.name,
        "address": node.address,
        "state": node.condition,
        "base_state": node.state,
        "flags": sorted(node.flags),
        "reason": node.reason or "",
        "partitions": list(node.partitions),
        "features": list(node.features),
        "cpus": node.cpus,
        "cpus_allocated": node.cpus_allocated,
        "memory_mb": node.memory_mb,
        "gpus": node.gpus,
        "gpus_allocated": node.gpus_allocated,
        "version": node.version or "",
    }
