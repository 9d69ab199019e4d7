"""Builds the PartitionName lines from slurm_partitions."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.slurm_conf import Partition, is_default
from .hosts import Hosts
from .values import Keys, by_key, line_keys, slurm_name


class ListedPartition(NamedTuple):
    name: str
    keys: Keys
    groups: tuple[str, ...]  # inventory groups, whose hosts are added to Nodes


def read_partitions(entries: Iterable[Mapping[str, object]]) -> tuple[ListedPartition, ...]:
    partitions: dict[str, ListedPartition] = {}
    defaults: dict[str, object] = {}
    for entry in entries:
        data = by_key(entry, "An entry of slurm_partitions")
        name = slurm_name(data.pop("name", data.pop("partitionname", None)), "A name in slurm_partitions")
        if name.upper() == "DEFAULT":
            defaults.update(data)
            continue
        if name in partitions:
            raise InputError(f'The partition "{name}" is in slurm_partitions twice. Keep one entry for it.')
        data = {**defaults, **data}
        groups = _group_names(data.pop("groups", None) or ())
        partitions[name] = ListedPartition(name, line_keys({"nodes": None, **data}, f'Partition "{name}"'), groups)
    default_names = [f'"{partition.name}"' for partition in partitions.values() if is_default(partition.keys)]
    if len(default_names) > 1:
        raise InputError(f"The partitions {' and '.join(default_names)} are each the default. Keep Default on one.")
    return tuple(partitions.values())


def partition_line(partition: ListedPartition, hosts: Hosts) -> Keys:
    members = []
    for group in partition.groups:
        if group not in hosts.groups:
            raise InputError(f'Partition "{partition.name}" names the group {group!r}, which is not in the inventory.')
        # A host outside Slurm's groups keeps its inventory name, and check_members refuses it.
        members += [hosts.by_name[host].name if host in hosts.by_name else host for host in hosts.groups[group]]
    if partition.groups:
        # A retired host may have left those groups while it still runs jobs in the partition.
        members += [
            hosts.by_name[host].name for host, node in hosts.staying.items() if partition.name in node.partitions
        ]
    keys = dict(partition.keys)
    if hosts.gone_nodes and not hosts.gone_nodes.isdisjoint(listed := expand(keys.get("nodes", ""))):
        keys["nodes"] = fold(name for name in listed if name not in hosts.gone_nodes)
        keys = {key: value for key, value in keys.items() if value or key != "nodes"}
    if members and keys.get("nodes", "").upper() != "ALL":
        keys = {"nodes": fold([*expand(keys.pop("nodes", "")), *members]), **keys}
    return {"partitionname": partition.name, **keys}


def check_members(name: str, partition: Partition, nodes: Collection[str]) -> None:
    if unknown := partition.unknown(nodes):
        raise InputError(
            f'Partition "{name}" lists {fold(unknown)}, which are not nodes. '
            "Add them to the slurm_compute group or to slurm_nodes."
        )


def _group_names(groups: object) -> tuple[str, ...]:
    return tuple(
        map(str, groups if isinstance(groups, list | tuple | Mapping) else str(groups).replace(",", " ").split())
    )
