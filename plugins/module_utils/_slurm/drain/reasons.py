"""Who keeps a node out of service.

Slurm records only the Unix user behind a reason, which is root for everyone. So a reason of ours ends in a signature.
"""

import re

from ..nodes import Node

# Slurm's own note on a silent node. It lifts this one by itself, so it keeps nothing out of service.
_NOT_RESPONDING = "Not responding"
# What Slurm may add to a reason while a node reboots. Any other addition tells of a fault that is not ours to clear.
_REMARKS = re.compile(rf"(?: : (?:{_NOT_RESPONDING}|Node unexpectedly rebooted|reboot issued))+\Z")
# scontrol prints the like after a reason, so within one it would hide the signature.
_LIKE_THE_END = re.compile(r"(@\d{9,})(\] [A-Z]\w*=)")


def signed(reason: str, owner: str) -> str:
    """One printable line that ends in the owner's signature."""
    words = "".join(letter if letter.isprintable() else " " for letter in reason).split()
    return _LIKE_THE_END.sub(r"\1 \2", " ".join([*words, f"[{owner}]"]))


def given_reason(node: Node) -> str:
    return _REMARKS.sub("", node.reason or "")


def is_out_of_service(node: Node) -> bool:
    return node.state == "down" or not node.flags.isdisjoint(("DRAIN", "FAIL"))


def is_drained_by(node: Node, owner: str) -> bool:
    # We always drain. A signature on any other node was left by somebody who resumed it.
    return "DRAIN" in node.flags and given_reason(node).endswith(f" [{owner}]")


def has_foreign_reason(node: Node, owner: str) -> bool:
    """Whether somebody else took it out of service."""
    by_slurm_alone = (node.reason or "").lstrip(" :") == _NOT_RESPONDING and node.flags.isdisjoint(("DRAIN", "FAIL"))
    return is_out_of_service(node) and not is_drained_by(node, owner) and not by_slurm_alone
