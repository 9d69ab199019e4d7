"""Converts shards and MPS into fractions of a GPU, using the hardware of the job's nodes."""

import collections
import functools
from fractions import Fraction
from typing import DefaultDict, Dict, Iterable, Optional, Tuple

from ..._hostlist import expand
from ..gres import UNTYPED, parse_gres
from ..nodes import Node
from .records import Allocation

# A GPU type, and the fraction of that GPU that one shard or one MPS unit represents.
_Unit = Tuple[str, Fraction]


class GpuShares:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._gres = {node.name: node.gres for node in nodes}
        self._kinds = set(self._gres.values())
        self.sized = functools.lru_cache(maxsize=1 << 13)(self._sized)

    def _sized(self, allocated: Allocation, hostlist: str) -> Allocation:
        """Slurm records only a job's total, so each node is assumed to have provided the same number."""
        names = expand(hostlist) if hostlist and " " not in hostlist else [""]
        gpus: DefaultDict[str, Fraction] = collections.defaultdict(Fraction)
        unknown = []
        for resource, count in allocated.shares:
            name, _, gpu_type = resource.partition("/")[0].partition(":")
            units = list(filter(None, (self._unit(node, name, gpu_type) for node in names)))
            for own_type, share in units:
                gpus[own_type] += share * count / len(units)
            if not units:
                unknown.append((resource, count))
        sized = [(f"{gpu_type}/{share.denominator}", share.numerator) for gpu_type, share in sorted(gpus.items())]
        return allocated._replace(shares=(*sized, *unknown))

    def _unit(self, node: str, name: str, gpu_type: str) -> Optional[_Unit]:
        own = _units(self._gres.get(node, ""), name).get(gpu_type)
        if own:
            return own
        # Assume that a removed node was like the other nodes, if those are all the same.
        others = {_units(gres, name).get(gpu_type) for gres in self._kinds} - {None}
        return others.pop() if len(others) == 1 else None


@functools.lru_cache(maxsize=None)
def _units(gres: str, name: str) -> Dict[str, _Unit]:
    """Return the size of one shard or MPS unit on this node, for each GPU type that a job record may name."""
    gpus: Dict[str, int] = collections.Counter()
    parts: Dict[str, int] = collections.Counter()
    for entry in parse_gres(gres):
        if entry.name in ("gpu", name) and entry.amount:
            (gpus if entry.name == "gpu" else parts)[entry.type.lower() or UNTYPED] += entry.amount
    if not gpus or not parts:
        return {}
    if parts.keys() <= gpus.keys():
        gpus = {gpu_type: gpus[gpu_type] for gpu_type in parts}
    units = {gpu_type: (gpu_type, Fraction(gpus[gpu_type], parts[gpu_type])) for gpu_type in parts.keys() & gpus.keys()}
    any_type = next(iter(gpus)) if len(gpus) == 1 else UNTYPED
    return {**units, UNTYPED: (any_type, Fraction(sum(gpus.values()), sum(parts.values())))}
