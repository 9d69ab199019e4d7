"""Refuses a change that needs daemons or programs on hosts that this run does not reach."""

from typing import List, Optional

from ..._hostlist import expand, fold
from ..host.managed_file import RECONFIGURE
from ..host.network import peers
from ..situation import Situation
from .difference import Change
from .primary import Primary
from .programs import new_on_nodes
from .registration import is_registered


def unreached_refusals(primary: Primary, change: Change, before: Optional[Situation]) -> List[str]:
    return _limit_refusals(change) or _running_daemon_refusals(primary, change, before) or _program_refusals(change)


def _needed_among(change: Change, nodes: str) -> List[str]:
    # A configless slurmd gets the files from the reconfigure itself.
    if change.action.kind == RECONFIGURE and change.plan.configless:
        return []
    return sorted(change.action.needs.intersection(expand(nodes)))


def _limit_refusals(change: Change) -> List[str]:
    left_out = change.plan.left_out
    missed = [*left_out.controllers, *_needed_among(change, left_out.nodes)]
    if not missed:
        return []
    return [
        f"This change needs the daemons of {fold(missed)}, which --limit leaves out: "
        f"{'; '.join(change.action.reasons)}. Include them."
    ]


def _running_daemon_refusals(primary: Primary, change: Change, before: Optional[Situation]) -> List[str]:
    """Slurm takes minutes to notice a host that is off, so the daemon's port must answer too."""
    old = change.olds[0]
    if not old:
        return []
    nodes = [name for name in _needed_among(change, change.plan.unreached) if name in old.conf.nodes]
    nodes = [name for name in nodes if not before or (name in before.nodes and is_registered(before.nodes[name]))]
    daemons = dict(zip(nodes, (peer for peer in peers(old.conf, nodes) if peer.daemon == "slurmd")))
    daemons.update((peer.address, peer) for peer in peers(old.conf, None) if peer.address in change.plan.may_be_off)
    listening = set(primary.network.listening(list(daemons.values())))
    running = [name for name, peer in daemons.items() if peer in listening]
    if not running:
        return []
    return [
        f"Ansible cannot reach {fold(running)}, but Slurm's daemon still runs there, and would keep the old files. "
        f"This change needs that daemon: {'; '.join(change.action.reasons)}. Repair the connection."
    ]


def _program_refusals(change: Change) -> List[str]:
    """Only a configless node can receive the new slurm.conf without the programs that it names."""
    old, unreached = change.olds[0], change.plan.unreached
    new = new_on_nodes(change.new.conf, old.conf) if old and change.plan.configless and unreached else []
    if not new:
        return []
    return [
        f"{unreached} was not reached, and would be sent a slurm.conf that names {new[0]}. That program is not "
        "installed there, so the first job would drain the node. Make it reachable."
    ]
