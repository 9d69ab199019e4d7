"""Builds the NodeName lines from hardware records and slurm_nodes. Equal nodes share one line."""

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
    keys: Keys  # the keys that can be shared with other nodes
    unique_keys: Keys  # the node's addresses and port
    memory_mb: int | None  # the machine's memory, if RealMemory is derived from it
    devices: tuple[Gres, ...]

    def memory(self) -> NodeMemory:
        real, reserved = (int(self.keys.get(key, default)) for key, default in (("realmemory", 1), ("memspeclimit", 0)))
        return NodeMemory(self.memory_mb or real, real - reserved, layout(self.name, self.keys).cpus)


def define_nodes(
    listed: Mapping[str, ListedNode], hosts: Hosts, hardware: Hardware, real_memory: Callable[[int], int]
) -> dict[str, NodeDefinition]:
    """Return every node by name. The slurm_nodes entries come first, in the order written."""
    compute = {host.name: host for host in hosts.of("slurm_compute")}
    records = hardware.known.nodes
    memory = _normalized_memory(records.values())
    keys_by_kind: dict[tuple[object, ...], Keys] = {}
    nodes, unknown = {}, []
    for name in dict.fromkeys([*listed, *sorted([*records, *hardware.unknown], key=natural_key)]):
        if name in hosts.gone_nodes:
            continue
        keys, unique_keys = entry = listed.get(name, ListedNode({}, {}))
        host, record = compute.get(name), records.get(name)
        # An imported node whose name is its address must not gain a NodeAddr.
        if host and host.address and not (entry.is_complete and host.address == name):
            unique_keys = {"nodeaddr": host.address, **unique_keys}
        if entry.is_complete:
            if host and host.declared:
                raise InputError(f"The node {name} is defined twice, by slurm_hardware and in slurm_nodes. Keep one.")
            nodes[name] = NodeDefinition(name, keys, unique_keys, None, ())
        elif record:
            kind = (*record[1:4], memory[name], *record[5:])
            if kind not in keys_by_kind:
                keys_by_kind[kind] = _record_keys(record, real_memory(memory[name]))
            merged = {**keys_by_kind[kind], **keys} if keys else keys_by_kind[kind]
            machine_mb = None if "realmemory" in keys else memory[name]
            nodes[name] = NodeDefinition(name, merged, unique_keys, machine_mb, record.gres)
        else:
            unknown.append(name)
    if retired := [name for name in unknown if name in compute and compute[name].inventory_name in hosts.staying]:
        raise InputError(f"{fold(retired)} is a node until it is retired. Keep its entry in slurm_nodes until then.")
    if unknown:
        cause = next((f" {name}: {why}" for name in unknown if (why := hardware.unknown.get(name))), "")
        raise InputError(
            f"No hardware is known for {fold(unknown)}. Make these nodes reachable and include them in --limit, "
            f"declare their slurm_hardware, or give their CPUs in slurm_nodes.{cause}"
        )
    return nodes


def group_equal_nodes(nodes: Iterable[NodeDefinition]) -> list[list[NodeDefinition]]:
    """Group the nodes that can share a line."""
    lines = defaultdict(list)
    for node in nodes:
        lines[frozenset(node.keys.items()), frozenset(node.unique_keys)].append(node)
    return list(lines.values())


def node_line(nodes: Sequence[NodeDefinition]) -> Keys:
    by_name = {node.name: node for node in nodes}
    names = fold(by_name)
    unique_keys = {}
    for key in nodes[0].unique_keys:
        values = [by_name[name].unique_keys[key] for name in expand(names)]
        unique_keys[key] = values[0] if len(set(values)) == 1 and key == "port" else _ordered_hostlist(values)
    return {"nodename": names, **unique_keys, **nodes[0].keys}


def outlier_warnings(hosts: Hosts, records: Mapping[str, NodeRecord]) -> Iterator[str]:
    """Warn about the few nodes that differ from the majority of their smallest inventory group."""
    compute = {host.inventory_name: host.name for host in hosts.of("slurm_compute") if host.name in records}
    memory = _normalized_memory(records.values())
    smallest = dict.fromkeys(compute, "slurm_compute")
    for group in sorted(hosts.groups, key=lambda group: (-len(hosts.groups[group]), group)):
        if group not in ("all", "ungrouped") and all(host in compute for host in hosts.groups[group]):
            smallest.update(dict.fromkeys(hosts.groups[group], group))
    for group in dict.fromkeys(smallest.values()):
        kinds = defaultdict(list)
        members = [host for host in hosts.groups[group] if host in compute]
        for host in members:
            kinds[_describe_hardware(records[compute[host]], memory[compute[host]])].append(host)
        usual, majority = max(kinds.items(), key=lambda kind: len(kind[1]))
        # Among n1 to n5, a node called gpu1 is meant to differ.
        patterns = {_name_pattern(compute[host]) for host in majority}
        for kind, kind_hosts in kinds.items():
            outliers = [compute[host] for host in kind_hosts if smallest[host] == group]
            outliers = [name for name in outliers if len(patterns) > 1 or _name_pattern(name) in patterns]
            is_rare = kind != usual and len(kind_hosts) <= max(1, len(members) // 5)
            if outliers and is_rare and 2 * len(majority) > len(members):
                yield (
                    f"{fold(outliers)} is unlike the rest of the group {group}: it has {kind}, and most have {usual}. "
                    "It gets its own NodeName line. If that is intended, put the node in a separate group."
                )


def _ordered_hostlist(values: list[str]) -> str:
    """Fold the values only if that keeps their order, because Slurm matches them to the nodes by position."""
    folded = fold(values)
    if expand(folded) == values:
        return folded
    return f"[{','.join(values)}]" if values[0].isdigit() else ",".join(values)


def _normalized_memory(records: Iterable[NodeRecord]) -> dict[str, int]:
    """Give equal machines whose memory differs by a few MiB the smallest of their amounts."""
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


def _name_pattern(name: str) -> str:
    return re.sub(r"[0-9]+", "", name)


def _describe_hardware(record: NodeRecord, memory_mb: int) -> str:
    cpus = f"{record.sockets} x {record.cores_per_socket} x {record.threads_per_core} CPUs"
    return ", ".join(filter(None, [cpus, f"{memory_mb} MiB", _gres(record)]))
