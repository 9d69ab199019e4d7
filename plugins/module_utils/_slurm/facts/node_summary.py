"""Summaries of nodes, CPUs, GPUs and partitions for `slurm_facts`."""

from collections import Counter
from typing import Dict, Iterable, List, Mapping, NamedTuple, Sequence, Tuple

from ..._hostlist import fold, natural_key
from ..nodes import PROBLEMS, Node
from ..partitions import Partition

# The unallocated resources of a node in one of these conditions are not available to jobs.
_OUT_OF_SERVICE = frozenset((*PROBLEMS, "maintenance", "rebooting", "future", "unknown"))


class NodeKind(NamedTuple):
    """Nodes with the same state, size and usage. Summing over kinds is fast: 10,000 nodes are a few hundred kinds."""

    example: Node
    names: List[str]


def kinds_of(nodes: Iterable[Node]) -> List[NodeKind]:
    kinds: Dict[Tuple[object, ...], NodeKind] = {}
    for node in nodes:
        key = (
            *(node.state, node.flags, node.partitions, node.gres, node.gres_used),
            *(node.cpus_usable, node.cpus_allocated, node.memory_mb),
        )
        if key not in kinds:
            kinds[key] = NodeKind(node, [])
        kinds[key].names.append(node.name)
    return list(kinds.values())


def summarise_nodes(nodes: Sequence[Node], kinds: Sequence[NodeKind]) -> Dict[str, object]:
    by_state = _by_state(kinds)
    problems = [node for node in nodes if node.condition in PROBLEMS]
    # The worst and the newest come first, because the list may be truncated.
    problems.sort(key=lambda node: (PROBLEMS.index(node.condition), -(node.reason_time or 0), natural_key(node.name)))
    return {
        "total": len(nodes),
        "by_state": by_state,
        "percent_by_state": {state: round(100 * count / len(nodes), 2) for state, count in by_state.items()},
        "idle": [node.name for node in nodes if node.condition == "idle"],
        "problems": [
            {
                "name": node.name,
                "state": node.condition,
                "flags": sorted(node.flags),
                "reason": node.reason,
                "user": node.reason_user,
                "time": node.reason_time,
            }
            for node in problems
        ],
        "groups": _groups(kinds),
    }


def count_cpus(kinds: Iterable[NodeKind]) -> Dict[str, int]:
    return _sum_usage((kind, kind.example.cpus_usable, kind.example.cpus_allocated) for kind in kinds)


def count_gpus(kinds: Iterable[NodeKind]) -> Dict[str, object]:
    shares: Dict[str, List[Tuple[NodeKind, int, int]]] = {}
    for kind in kinds:
        total, allocated = kind.example.gpus, kind.example.gpus_allocated
        if len(total) == 1:
            # Gres may name the only GPU type while GresUsed does not, or the other way round.
            allocated = dict.fromkeys(total, sum(allocated.values()))
        for gpu_type in {*total, *allocated}:
            shares.setdefault(gpu_type, []).append((kind, total.get(gpu_type, 0), allocated.get(gpu_type, 0)))
    by_type = {gpu_type: _sum_usage(shares[gpu_type]) for gpu_type in sorted(shares)}
    return {**_sum_usage(share for of_type in shares.values() for share in of_type), "by_type": by_type}


def summarise_partitions(partitions: Iterable[Partition], kinds: Iterable[NodeKind]) -> List[Dict[str, object]]:
    members: Dict[str, List[NodeKind]] = {}
    for kind in kinds:
        for name in kind.example.partitions:
            members.setdefault(name, []).append(kind)
    return [_partition(partition, members.get(partition.name, [])) for partition in partitions]


def _partition(partition: Partition, kinds: Sequence[NodeKind]) -> Dict[str, object]:
    by_state = _by_state(kinds)
    return {
        "name": partition.name,
        "state": partition.state,
        "default": partition.default,
        "hidden": partition.hidden,
        "max_time": partition.max_time,
        "hostlist": partition.nodes,
        "nodes": {"total": sum(by_state.values()), "by_state": by_state},
        "cpus": count_cpus(kinds),
        "gpus": {key: value for key, value in count_gpus(kinds).items() if key != "by_type"},
        "memory_mb": sum(kind.example.memory_mb * len(kind.names) for kind in kinds),
    }


def _by_state(kinds: Iterable[NodeKind]) -> Dict[str, int]:
    counts: Counter[str] = Counter()
    for kind in kinds:
        counts[kind.example.condition] += len(kind.names)
    return dict(sorted(counts.items()))


def _sum_usage(shares: Iterable[Tuple[NodeKind, int, int]]) -> Dict[str, int]:
    """Sum the usage. Each share is a kind of node with its total and allocated amount per node."""
    use = {"total": 0, "allocated": 0, "free": 0, "unavailable": 0}
    for kind, total, allocated in shares:
        rest = "unavailable" if kind.example.condition in _OUT_OF_SERVICE else "free"
        use["total"] += total * len(kind.names)
        use["allocated"] += allocated * len(kind.names)
        use[rest] += max(total - allocated, 0) * len(kind.names)
    return use


def _groups(kinds: Iterable[NodeKind]) -> List[Mapping[str, object]]:
    names: Dict[Tuple[str, int, int, int, int], List[str]] = {}
    for node, members in kinds:
        gpus = sum(node.gpus.values()), sum(node.gpus_allocated.values())
        names.setdefault((node.condition, node.cpus_usable, node.cpus_allocated, *gpus), []).extend(members)
    keys = ("state", "cpus", "cpus_allocated", "gpus", "gpus_allocated")
    # Groups with problems come first, because the list may be truncated.
    ordered = sorted(names, key=lambda key: (key[0] not in PROBLEMS, key))
    return [{"hostlist": fold(names[key]), **dict(zip(keys, key))} for key in ordered]
