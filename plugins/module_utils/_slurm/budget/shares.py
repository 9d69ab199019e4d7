"""Compute the fraction of a GPU that one shard, or one MPS unit, represents."""

from fractions import Fraction
from typing import Dict, NamedTuple, Sequence, Set

from ..gres import GresCount

SHARED = ("mps", "shard")


class Share(NamedTuple):
    name: str  # mps or shard
    gpu_type: str  # in lower case; empty for a GPU without one
    fraction: Fraction  # the fraction of one GPU of that type


def shares_in(gres: Sequence[GresCount]) -> Set[Share]:
    """Return one node's shares. Like Slurm, spread shares without a matching type evenly over the remaining GPUs."""
    gpus = _amounts(gres, "gpu")
    shares: Set[Share] = set()
    for name in SHARED:
        amounts = _amounts(gres, name)
        typed = {gpu_type: amount for gpu_type, amount in amounts.items() if gpu_type and gpu_type in gpus}
        shares.update(Share(name, gpu_type, Fraction(gpus[gpu_type], amount)) for gpu_type, amount in typed.items())
        rest = sum(amounts.values()) - sum(typed.values())
        others = {gpu_type: count for gpu_type, count in gpus.items() if gpu_type not in typed} if rest else {}
        shares.update(Share(name, gpu_type, Fraction(sum(others.values()), rest)) for gpu_type in others)
    return shares


def _amounts(gres: Sequence[GresCount], name: str) -> Dict[str, int]:
    amounts: Dict[str, int] = {}
    for entry in gres:
        if entry.name == name and entry.amount:
            amounts[entry.type.lower()] = amounts.get(entry.type.lower(), 0) + entry.amount
    return amounts
