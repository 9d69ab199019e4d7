"""Plans which nodes slurm_node must change, and which it must leave alone."""

from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError, OptionNames
from ..._hostlist import expand, fold, natural_key
from ..nodes import Node
from .reasons import Reason, has_foreign_reason, is_out_of_service, joined, our_reasons, signed
from .snapshot import Snapshot

OWNER = "slurm_node"
MAX_REASON = 500
# Without a limit, a reason that differs on every run would make the node's reason grow forever.
MAX_REASONS = 8


class NodeRequest(NamedTuple):
    names: Sequence[str]
    state: str  # drained, resumed or down
    reason: Optional[Reason]
    force: bool
    called: OptionNames


class NodesPlan(NamedTuple):
    change: Dict[Node, List[Reason]]  # each node's new reasons; a node with no reason returns to service
    left_alone: Dict[str, str]  # each node's reason

    @property
    def names(self) -> List[str]:
        return [node.name for node in self.change]


def request(
    hostlists: Sequence[str], state: str, reason: Optional[str], force: bool, called: Optional[OptionNames] = None
) -> NodeRequest:
    called, reason = called or OptionNames(), (reason or "").strip()
    if not reason and state != "resumed":
        raise InputError(
            f"{called['state']}={state} needs a reason. Say in {called['reason']} why the nodes are out of service."
        )
    if len(reason) > MAX_REASON:
        raise InputError(f"{called['reason']} has {len(reason)} characters. Shorten it to {MAX_REASON}.")
    # Ansible splits a string at every comma, even inside brackets.
    names = sorted(set(expand(",".join(hostlists))), key=natural_key)
    return NodeRequest(names, state, signed(reason, OWNER) if reason else None, force, called)


def plan(now: Snapshot, wanted: NodeRequest) -> NodesPlan:
    unknown = [name for name in wanted.names if name not in now.nodes]
    if unknown:
        raise InputError(f"Slurm has no node {short_hostlist(unknown)}. Give names as `sinfo -N` shows them.")
    planned = NodesPlan({}, {})
    for node in (now.nodes[name] for name in wanted.names):
        if _is_in_wanted_state(node, wanted):
            continue
        reasons = _reasons_after_resume(node, wanted) if wanted.state == "resumed" else reasons_with(node, wanted)
        if reasons is not None:
            planned.change[node] = reasons
        if reasons is None or (reasons and wanted.state == "resumed"):
            planned.left_alone[node.name] = joined(reasons or ()) or node.reason or node.condition
    return planned


def reasons_with(node: Node, wanted: NodeRequest) -> Optional[List[Reason]]:
    """Return the node's reasons including the wanted one, or None if somebody else took the node out of service."""
    if has_foreign_reason(node) and not wanted.force:
        return None
    reasons = our_reasons(node)
    if wanted.reason is None or wanted.reason in reasons:
        return reasons
    if len(reasons) >= MAX_REASONS:
        raise InputError(
            f"{node.name} is drained for {len(reasons)} reasons already: {joined(reasons)[:500]}. "
            "Nothing was changed. Resume the node once for each reason that no longer applies."
        )
    return [*reasons, wanted.reason]


def left_alone_warning(planned: NodesPlan, wanted: NodeRequest) -> str:
    nodes, called = ". ".join(grouped(planned.left_alone.items())[:20]), wanted.called
    if wanted.state == "resumed":
        return (
            f"Still out of service, with their reasons: {nodes}. To clear a reason that this collection set, give it "
            f"in {called['reason']}. To clear all reasons, set {called['force']}."
        )
    return f"Left alone, with their reasons: {nodes}. Set {called['force']} to overwrite these reasons."


def diff(planned: NodesPlan, wanted: NodeRequest) -> Dict[str, str]:
    def after(node: Node, reasons: Sequence[Reason]) -> str:
        state = node.condition if wanted.state == "resumed" else wanted.state
        return f"{state} ({joined(reasons)})" if reasons else "in service"

    def before(node: Node) -> str:
        # 24.11 keeps the reason of a node that was resumed.
        return node.condition + (f" ({node.reason})" if node.reason and is_out_of_service(node) else "")

    sides = {
        "before": [(node.name, before(node)) for node in planned.change],
        "after": [(node.name, after(node, reasons)) for node, reasons in planned.change.items()],
    }
    return {side: "".join(f"{line}\n" for line in grouped(pairs)) for side, pairs in sides.items()}


def grouped(pairs: Iterable[Tuple[str, str]]) -> List[str]:
    """Group (node, text) pairs by text, as lines such as `n[1-2]: text`."""
    names: Dict[str, List[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return [f"{short_hostlist(group)}: {text}" for text, group in names.items()]


def short_hostlist(names: Sequence[str]) -> str:
    hostlist = fold(names)
    return hostlist if len(hostlist) <= 500 else f"{hostlist[:500]}... ({len(names)} nodes)"


def _is_in_wanted_state(node: Node, wanted: NodeRequest) -> bool:
    if wanted.state == "resumed":
        return not is_out_of_service(node)
    reached = node.state == "down" if wanted.state == "down" else True
    return reached and wanted.reason in our_reasons(node)


def _reasons_after_resume(node: Node, wanted: NodeRequest) -> Optional[List[Reason]]:
    """Return the reasons that remain after a resume, or None if the resume changes nothing."""
    reasons = our_reasons(node)
    own = [reason for reason in reasons if reason.owner == OWNER and wanted.reason in (None, reason)]
    # If the node has several of our reasons and the user named none, the request is ambiguous.
    if len(set(own)) != 1 and not wanted.force:
        return None
    left = [] if wanted.force else [reason for reason in reasons if reason not in own]
    # Slurm refuses to resume a node that has less hardware than slurm.conf says.
    return None if "INVALID_REG" in node.flags and not left else left
