"""Who keeps a node out of service, and why.

Slurm keeps one reason for a node, and records only the Unix user behind it, which is root for everyone. So each reason
of ours ends in a signature, and a node that is drained for several has them all:
`bad DIMM [slurm_node]; new fans [slurm_node]`. The health check, which stands alone on the nodes, reads them too.
"""

import re
from typing import Iterable, List, NamedTuple

from ..health_drains import OWNER as HEALTH_CHECK
from ..nodes import Node

# Slurm's own note on a silent node. It lifts this one by itself, so it keeps nothing out of service.
_NOT_RESPONDING = "Not responding"
# What Slurm may add to a reason while a node reboots. Any other addition tells of a fault that is not ours to clear.
_REMARKS = re.compile(rf"(?: : (?:{_NOT_RESPONDING}|Node unexpectedly rebooted|reboot issued))+\Z")
# scontrol prints the like after a reason, so within one it would hide the signature.
_LIKE_THE_END = re.compile(r"(@\d{9,})(\] [A-Z]\w*=)")
_OWNER = rf"slurm_node|maintenance [\w.+-]+|{HEALTH_CHECK}"
_SIGNATURE = re.compile(rf" \[({_OWNER})\](?:; |\Z)")
_LIKE_A_SIGNATURE = re.compile(rf"( \[(?:{_OWNER})\])(; )")


class Reason(NamedTuple):
    text: str
    owner: str

    def __str__(self) -> str:
        return f"{self.text} [{self.owner}]"


def signed(text: str, owner: str) -> Reason:
    """As one printable line. A text that was copied from sinfo has the signature already."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    while line.endswith(f" [{owner}]"):
        line = line[: -len(owner) - 3]
    return Reason(_LIKE_A_SIGNATURE.sub(r"\1 \2", _LIKE_THE_END.sub(r"\1 \2", line)), owner)


def joined(reasons: Iterable[Reason]) -> str:
    return "; ".join(map(str, reasons))


def our_reasons(node: Node) -> List[Reason]:
    """Oldest first. There are none if somebody else has written the reason, or added to its end."""
    *parts, rest = _SIGNATURE.split(_REMARKS.sub("", node.reason or ""))
    # We always drain. A signature on any other node was left by somebody who resumed it.
    if rest or "DRAIN" not in node.flags:
        return []
    return [signed(text, owner) for text, owner in zip(parts[::2], parts[1::2])]


def is_out_of_service(node: Node) -> bool:
    return node.state == "down" or not node.flags.isdisjoint(("DRAIN", "FAIL"))


def is_drained_by(node: Node, owner: str) -> bool:
    """By this owner, and by no other."""
    return {reason.owner for reason in our_reasons(node)} == {owner}


def has_foreign_reason(node: Node) -> bool:
    """Whether somebody took it out of service by other means than ours."""
    by_slurm_alone = (node.reason or "").lstrip(" :") == _NOT_RESPONDING and node.flags.isdisjoint(("DRAIN", "FAIL"))
    return is_out_of_service(node) and not our_reasons(node) and not by_slurm_alone
