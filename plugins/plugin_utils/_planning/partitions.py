"""PartitionName lines."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand, fold
from .hosts import Hosts
from .values import Keys, by_key, line_keys, name_of, pairs


class Partition(NamedTuple):
    name: str
    keys: Keys

    @property
    def is_default(self) -> bool:
        return self.keys.get("default", "").lower() in ("yes", "true", "up", "1")

    def line(self) -> str:
        return pairs({"partitionname": self.name, **self.keys})


def define_partitions(entries: Sequence[Mapping[str, Any]], hosts: Hosts) -> list[Partition]:
    partitions: dict[str, Partition] = {}
    defaults: dict[str, Any] = {}
    for entry in entries:
        data = by_key(entry, "An entry of slurm_partitions")
        name = name_of(data.pop("name", None) or data.pop("partitionname", None), "A name in slurm_partitions")
        if name.upper() == "DEFAULT":
            defaults.update(data)
            continue
        if name in partitions:
            raise InputError(f'The partition "{name}" is in slurm_partitions twice. Keep one entry for it.')
        data = {**defaults, **data}
        members = _group_members(name, data.pop("groups", None) or (), hosts)
        keys = line_keys({"nodes": None, **data}, f'Partition "{name}"')
        if members and keys.get("nodes", "").upper() != "ALL":
            keys = {"nodes": "", **keys}
            keys["nodes"] = fold([*expand(keys["nodes"]), *members])
        partitions[name] = Partition(name, keys)
    chosen = [f'"{partition.name}"' for partition in partitions.values() if partition.is_default]
    if len(chosen) > 1:
        raise InputError(f"The partitions {' and '.join(chosen)} are each the default. Keep Default on one.")
    return list(partitions.values())


def check_members(partition: str, members: Collection[str], nodes: Collection[str]) -> None:
    unknown = [name for name in members if name not in nodes]
    if unknown:
        raise InputError(
            f'Partition "{partition}" lists {fold(unknown)}, which are not nodes. '
            "Add them to the slurm_compute group or to slurm_nodes."
        )


def _group_members(partition: str, groups: Any, hosts: Hosts) -> list[str]:
    members = []
    for group in groups.replace(",", " ").split() if isinstance(groups, str) else groups:
        if not isinstance(group, str) or group not in hosts.groups:
            raise InputError(f'Partition "{partition}" names the group {group!r}, which is not in the inventory.')
        # A host outside Slurm's groups keeps its name here, and is then refused as no node.
        members += [hosts.by_name[host].name if host in hosts.by_name else host for host in hosts.groups[group]]
    return members
