"""Who keeps a node out of service, and why.

Slurm keeps one reason for a node, and records only the Unix user who set it, which is usually root. So each reason
that we set ends in a signature. A node that is drained for several reasons lists them all:
`bad DIMM [slurm_node]; new fans [slurm_node]`. The standalone health check program reads this format too.
"""

import re
from typing import Iterable, List, NamedTuple

from ..health_drains import OWNER as HEALTH_CHECK
from ..nodes import Node

# Slurm sets this reason on an unresponsive node and clears it automatically, so it belongs to nobody.
_NOT_RESPONDING = "Not responding"
# Slurm may append these to a reason while a node reboots. Any other suffix reports a fault that we must not clear.
_SLURM_SUFFIXES = re.compile(rf"(?: : (?:{_NOT_RESPONDING}|Node unexpectedly rebooted|reboot issued))+\Z")
# This looks like the stamp that scontrol prints after a reason. Inside a reason, it would hide the signature.
_FALSE_STAMP = re.compile(r"(@\d{9,})(\] [A-Z]\w*=)")
_OWNER = rf"slurm_node|maintenance [\w.+-]+|{HEALTH_CHECK}"
_SIGNATURE = re.compile(rf" \[({_OWNER})\](?:; |\Z)")
_FALSE_SIGNATURE = re.compile(rf"( \[(?:{_OWNER})\])(; )")


class Reason(NamedTuple):
    text: str
    owner: str

    def __str__(self) -> str:
        return f"{self.text} [{self.owner}]"


def signed(text: str, owner: str) -> Reason:
    """Build a reason of one printable line. A text that was copied from sinfo may already have the signature."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    while line.endswith(f" [{owner}]"):
        line = line[: -len(owner) - 3]
    return Reason(_FALSE_SIGNATURE.sub(r"\1 \2", _FALSE_STAMP.sub(r"\1 \2", line)), owner)


def joined(reasons: Iterable[Reason]) -> str:
    return "; ".join(map(str, reasons))


def our_reasons(node: Node) -> List[Reason]:
    """Return our reasons, the oldest first. Return none if somebody else wrote the reason or appended to it."""
    *parts, rest = _SIGNATURE.split(_SLURM_SUFFIXES.sub("", node.reason or ""))
    # We always set DRAIN. A signature on a node without DRAIN is left over from a manual resume.
    if rest or "DRAIN" not in node.flags:
        return []
    return [signed(text, owner) for text, owner in zip(parts[::2], parts[1::2])]


def is_out_of_service(node: Node) -> bool:
    return node.state == "down" or not node.flags.isdisjoint(("DRAIN", "FAIL"))


def is_drained_by(node: Node, owner: str) -> bool:
    """Whether this owner, and no other, has drained the node."""
    return {reason.owner for reason in our_reasons(node)} == {owner}


def has_foreign_reason(node: Node) -> bool:
    """Whether something other than this collection took the node out of service."""
    by_slurm_alone = (node.reason or "").lstrip(" :") == _NOT_RESPONDING and node.flags.isdisjoint(("DRAIN", "FAIL"))
    return is_out_of_service(node) and not our_reasons(node) and not by_slurm_alone
