"""What slurm_node must change, and what it must leave alone."""

from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._hostlist import expand, fold, natural_key
from ..nodes import Node
from .reasons import given_reason, has_foreign_reason, is_drained_by, is_out_of_service, signed
from .snapshot import Snapshot

OWNER = "slurm_node"
MAX_REASON = 500


class Request(NamedTuple):
    names: Sequence[str]
    state: str  # drained, resumed or down
    reason: Optional[str]  # signed
    force: bool


class NodesPlan(NamedTuple):
    change: Sequence[Node]
    left_alone: Dict[str, str]  # each node's reason

    @property
    def names(self) -> List[str]:
        return [node.name for node in self.change]


def request(hostlists: Sequence[str], state: str, reason: Optional[str], force: bool) -> Request:
    reason = (reason or "").strip()
    if not reason and state != "resumed":
        raise InputError(f"state={state} needs a reason. Say why the nodes are out of service.")
    if len(reason) > MAX_REASON:
        raise InputError(f"reason has {len(reason)} characters. Shorten it to {MAX_REASON}.")
    # Ansible splits a string at its commas, also at those inside brackets.
    names = sorted(set(expand(",".join(hostlists))), key=natural_key)
    return Request(names, state, signed(reason, OWNER) if reason else None, force)


def plan(now: Snapshot, wanted: Request) -> NodesPlan:
    unknown = [name for name in wanted.names if name not in now.nodes]
    if unknown:
        raise InputError(f"Slurm has no node {short_hostlist(unknown)}. Give names as `sinfo -N` shows them.")
    change, left_alone = [], {}
    for node in (now.nodes[name] for name in wanted.names):
        if _is_as_wanted(node, wanted):
            continue
        if _may_change(node, wanted):
            change.append(node)
        else:
            left_alone[node.name] = node.reason or node.condition
    return NodesPlan(change, left_alone)


def diff(planned: NodesPlan, wanted: Request) -> Dict[str, str]:
    after = "in service" if wanted.state == "resumed" else f"{wanted.state} ({wanted.reason})"
    before = ((node.name, node.condition + (f" ({node.reason})" if node.reason else "")) for node in planned.change)
    sides = {"before": before, "after": ((name, after) for name in planned.names)}
    return {side: "".join(f"{line}\n" for line in grouped(pairs)) for side, pairs in sides.items()}


def grouped(pairs: Iterable[Tuple[str, str]]) -> List[str]:
    """`n[1-2]: text` for each text that some nodes share."""
    names: Dict[str, List[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return [f"{short_hostlist(group)}: {text}" for text, group in names.items()]


def short_hostlist(names: Sequence[str]) -> str:
    hostlist = fold(names)
    return hostlist if len(hostlist) <= 500 else f"{hostlist[:500]}... ({len(names)} nodes)"


def _is_as_wanted(node: Node, wanted: Request) -> bool:
    if wanted.state == "resumed":
        return not is_out_of_service(node)
    reached = node.state == "down" if wanted.state == "down" else True
    return reached and "DRAIN" in node.flags and given_reason(node) == wanted.reason


def _may_change(node: Node, wanted: Request) -> bool:
    if wanted.state != "resumed":
        return wanted.force or not has_foreign_reason(node, OWNER)
    if "INVALID_REG" in node.flags:
        # Slurm refuses to resume a node that has less hardware than slurm.conf says.
        return False
    return wanted.force or (is_drained_by(node, OWNER) and wanted.reason in (None, given_reason(node)))
