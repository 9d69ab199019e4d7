"""NodeName lines: hardware records and `slurm_nodes` entries, with equal nodes on one line."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hardware import Gres, NodeRecord
from ...module_utils._hostlist import expand, fold, natural_key
from ...module_utils._known_hardware import memory_slack_mb
from ...module_utils._slurm.conf.records import layout
from .hardware import Hardware
from .hosts import Hosts
from .listed_nodes import ListedNode
from .profile import NodeMemory
from .values import Keys, line_keys, name_of


class NodeDefinition(NamedTuple):
    name: str
    keys: Keys  # those that it may share with other nodes
    own: Keys  # its addresses and port
    memory_mb: int | None  # the machine's, where RealMemory is derived from it
    devices: tuple[Gres, ...]

    def memory(self) -> NodeMemory:
        real, kept = (int(self.keys.get(key, default)) for key, default in (("realmemory", 1), ("memspeclimit", 0)))
        return NodeMemory(self.memory_mb or real, real - kept, layout(self.name, self.keys).cpus)


def define_nodes(
    listed: Mapping[str, ListedNode], hosts: Hosts, hardware: Hardware, real_memory: Callable[[int], int]
) -> dict[str, NodeDefinition]:
    """Every node by name. Those of `slurm_nodes` that no host stands for come last, in the order written."""
    compute = {host.name: host for host in hosts.of("slurm_compute")}
    records = hardware.known.nodes
    memory = _levelled_memory(records.values())
    from_record: dict[tuple[object, ...], Keys] = {}
    nodes, unknown = {}, []
    for name in dict.fromkeys([*listed, *sorted([*records, *hardware.unknown], key=natural_key)]):
        if name in hosts.gone_nodes:
            continue
        keys, own = entry = listed.get(name, ListedNode({}, {}))
        host, record = compute.get(name), records.get(name)
        # An imported node that is named by its address gets no key that it did not have.
        if host and host.address and not (entry.is_whole and host.address == name):
            own = {"nodeaddr": host.address, **own}
        if entry.is_whole:
            if host and host.declared:
                raise InputError(f"The node {name} is defined twice, by slurm_hardware and in slurm_nodes. Keep one.")
            nodes[name] = NodeDefinition(name, keys, own, None, ())
        elif record:
            kind = (*record[1:4], memory[name], *record[5:])
            if kind not in from_record:
                from_record[kind] = _record_keys(record, real_memory(memory[name]))
            merged = {**from_record[kind], **keys} if keys else from_record[kind]
            nodes[name] = NodeDefinition(name, merged, own, None if "realmemory" in keys else memory[name], record.gres)
        else:
            unknown.append(name)
    if retired := [name for name in unknown if name in compute and compute[name].inventory_name in hosts.staying]:
        raise InputError(f"{fold(retired)} is a node until it is retired. Keep its entry in slurm_nodes until then.")
    if unknown:
        cause = next((f" {name}: {why}" for name in unknown if (why := hardware.unknown.get(name))), "")
        raise InputError(
            f"No hardware is known for {fold(unknown)}. Run with them reachable and within --limit, declare "
            f"slurm_hardware for them, or give their CPUs in slurm_nodes.{cause}"
        )
    return nodes


def alike(nodes: Iterable[NodeDefinition]) -> list[list[NodeDefinition]]:
    """The nodes that can share a line."""
    lines = defaultdict(list)
    for node in nodes:
        lines[frozenset(node.keys.items()), frozenset(node.own)].append(node)
    return list(lines.values())


def node_line(nodes: Sequence[NodeDefinition]) -> Keys:
    by_name = {node.name: node for node in nodes}
    names = fold(by_name)
    own = {}
    for key in nodes[0].own:
        values = [by_name[name].own[key] for name in expand(names)]
        own[key] = values[0] if len(set(values)) == 1 and key == "port" else _in_order(values)
    return {"nodename": names, **own, **nodes[0].keys}


def odd_nodes(hosts: Hosts, records: Mapping[str, NodeRecord]) -> Iterator[str]:
    """Warnings for the few nodes that differ from most of their smallest inventory group."""
    compute = {host.inventory_name: host.name for host in hosts.of("slurm_compute") if host.name in records}
    memory = _levelled_memory(records.values())
    smallest = dict.fromkeys(compute, "slurm_compute")
    for group in sorted(hosts.groups, key=lambda group: (-len(hosts.groups[group]), group)):
        if group not in ("all", "ungrouped") and all(host in compute for host in hosts.groups[group]):
            smallest.update(dict.fromkeys(hosts.groups[group], group))
    for group in dict.fromkeys(smallest.values()):
        kinds = defaultdict(list)
        members = [host for host in hosts.groups[group] if host in compute]
        for host in members:
            kinds[_described(records[compute[host]], memory[compute[host]])].append(host)
        usual, most = max(kinds.items(), key=lambda kind: len(kind[1]))
        # Among n1 to n5, a node called gpu1 is meant to differ.
        families = {_family(compute[host]) for host in most}
        for kind, few in kinds.items():
            odd = [compute[host] for host in few if smallest[host] == group]
            odd = [name for name in odd if len(families) > 1 or _family(name) in families]
            if odd and 2 * len(most) > len(members) and kind != usual and len(few) <= max(1, len(members) // 5):
                yield (
                    f"{fold(odd)} is unlike the rest of the group {group}: it has {kind}, and most have {usual}. "
                    "It gets its own NodeName line. If that is meant, give it a group of its own."
                )


def _in_order(values: list[str]) -> str:
    """Slurm pairs these with the line's nodes by position."""
    folded = fold(values)
    if expand(folded) == values:
        return folded
    return f"[{','.join(values)}]" if values[0].isdigit() else ",".join(values)


def _levelled_memory(records: Iterable[NodeRecord]) -> dict[str, int]:
    """Machines of one kind that differ by a few MiB all get the smallest of their amounts."""
    levels: dict[tuple[object, ...], int] = {}
    memory = {}
    for record in sorted(records, key=lambda record: record.memory_mb):
        kind = (*record[1:4], sum(gres.amount for gres in record.gres))
        level = levels.get(kind, 0)
        if record.memory_mb > level + memory_slack_mb(level):
            level = levels[kind] = record.memory_mb
        memory[record.name] = level
    return memory


def _gres(record: NodeRecord) -> str:
    counts: Counter[str] = Counter()
    for gres in record.gres:
        parts = [name_of(part, f"A GRES name or type of {record.name}") for part in (gres.name, gres.type) if part]
        counts[":".join(parts)] += gres.amount
    return ",".join(f"{kind}:{count}" for kind, count in counts.items())


def _record_keys(record: NodeRecord, real_memory: int) -> Keys:
    if real_memory < 1:
        raise InputError(f"slurm_memory_reserve_mb leaves {record.name} none of its {record.memory_mb} MiB. Lower it.")
    keys = {
        "cpus": record.cpus,
        "sockets": record.sockets,
        "corespersocket": record.cores_per_socket,
        "threadspercore": record.threads_per_core,
        "realmemory": real_memory,
        "gres": _gres(record) or None,
        "features": record.features or None,
    }
    return line_keys(keys, f"The hardware of {record.name}")


def _family(name: str) -> str:
    return re.sub(r"[0-9]+", "", name)


def _described(record: NodeRecord, memory_mb: int) -> str:
    cpus = f"{record.sockets} x {record.cores_per_socket} x {record.threads_per_core} CPUs"
    return ", ".join(filter(None, [cpus, f"{memory_mb} MiB", _gres(record)]))
