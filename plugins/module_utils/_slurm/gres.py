"""Counts GPUs in Slurm's two notations: TRES (`gres/gpu:a100=2`) and GRES (`gpu:a100:2(S:0)`)."""

import re
from typing import Dict, List, NamedTuple

from .._errors import ParseError

UNTYPED = "untyped"
# The GRES that are parts of a GPU.
SHARED = ("shard", "mps")

_COUNT = re.compile(r"([0-9]+(?:\.[0-9]+)?)([KMGTP]?)", re.IGNORECASE)


class GresCount(NamedTuple):
    name: str
    type: str  # empty where there is none
    amount: int


def parse_count(text: str) -> int:
    """Parse a count with an optional suffix: Slurm writes 2048 as 2K."""
    match = _COUNT.fullmatch(text)
    if not match:
        raise ParseError(f'"{text}" is not a count.')
    scale: int = 1024 ** " KMGTP".index(match.group(2).upper() or " ")
    return round(float(match.group(1)) * scale) if "." in text else int(match.group(1)) * scale


def parse_tres(text: str) -> Dict[str, str]:
    """Parse `cpu=8,mem=4G`. An empty text, `N/A` and `(null)` give an empty mapping."""
    return {name: value for name, equals, value in (item.partition("=") for item in text.split(",")) if equals}


def gpus_in_tres(tres: Dict[str, str]) -> Dict[str, int]:
    """Count GPUs by type. GPUs whose type Slurm does not track are under UNTYPED."""
    return typed_counts(tres, "gpu")


def typed_counts(tres: Dict[str, str], gres: str) -> Dict[str, int]:
    prefix = f"gres/{gres}:"
    counts = {name[len(prefix) :]: parse_count(value) for name, value in tres.items() if name.startswith(prefix)}
    # Slurm counts the typed resources again in the untyped total.
    counts[UNTYPED] = parse_count(tres.get(prefix[:-1], "0")) - sum(counts.values())
    return {gres_type: count for gres_type, count in counts.items() if count > 0}


def parse_gres(text: str) -> List[GresCount]:
    """Parse a node's Gres or GresUsed, from Slurm's output or from slurm.conf."""
    entries = []
    for item in re.sub(r"\((?!null\))[^()]*\)", "", text).split(","):
        if item in ("", "(null)", "N/A"):
            continue
        name, *rest = (part for part in item.split(":") if part != "no_consume")
        amount = parse_count(rest.pop()) if rest and _COUNT.fullmatch(rest[-1]) else 1
        if len(rest) > 1 or "(" in item.replace("(null)", ""):
            raise ParseError(f'"{item}" is not a GRES of the form name[:type]:count.')
        entries.append(GresCount(name, rest[0] if rest and rest[0] != "(null)" else "", amount))
    return entries


def gpus_in_gres(text: str) -> Dict[str, int]:
    """Count GPUs by type. Shards and MPS are shares of these GPUs, so they are not counted."""
    gpus: Dict[str, int] = {}
    for entry in parse_gres(text):
        if entry.name == "gpu" and entry.amount:
            gpus[entry.type or UNTYPED] = gpus.get(entry.type or UNTYPED, 0) + entry.amount
    return gpus


def occupied_gpus(gres: str, gres_used: str) -> Dict[str, int]:
    """Count the GPUs that jobs hold, whole or through shards or MPS. A GPU with one busy shard is not free."""
    gpus, occupied = gpus_in_gres(gres), gpus_in_gres(gres_used)
    for item in re.findall(r"(?:^|,)((?:shard|mps):(?:[^,(]|\([^)]*\))*)", gres_used):
        (used,) = parse_gres(item)
        same_kind = [one for one in parse_gres(gres) if one.name == used.name and used.type in ("", one.type)]
        gpu_type = used.type if used.type in gpus else next(iter(gpus), UNTYPED)
        shares, sharing = sum(one.amount for one in same_kind), gpus.get(used.type) or sum(gpus.values())
        if used.amount and shares:
            # Since 23.11, Slurm lists each GPU's busy shards, as in (2/8,0/8). Before, only their number is known.
            count = len(re.findall(r"[(,][1-9][0-9]*/", item)) or -(-used.amount * sharing // shares)
            occupied[gpu_type] = min(gpus.get(gpu_type, 0), occupied.get(gpu_type, 0) + count)
    return occupied
