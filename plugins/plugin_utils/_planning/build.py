"""From the inventory to slurm.conf, gres.conf and cgroup.conf. Nothing here touches a host."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.slurm_conf import SlurmConf, read_slurm_conf
from ...module_utils._slurm.host.files import HEADER
from ...module_utils._slurm.settings import Release
from .._budgets import entries
from .billing import billing_weights
from .cray_xc import CrayXC
from .gres import counts_in, gres_lines
from .hardware import Hardware
from .hosts import Hosts
from .nodes import Node, alike, define_nodes, node_line, odd_nodes
from .partitions import Partition, check_members, define_partitions
from .profile import Profile
from .settings import check_settings, choose_settings
from .values import by_key, flag, name_of, setting_lines

_PROFILES = {"": Profile, "cray_xc": CrayXC}


class Configuration(NamedTuple):
    files: dict[str, str]
    conf: SlurmConf  # slurm.conf as Slurm will read it, less what it includes
    warnings: list[str]


def build(variables: Mapping[str, Any], hosts: Hosts, hardware: Hardware, release: Release | None) -> Configuration:
    inventories = hardware.known.inventories.values()
    profile = _PROFILES[max((inventory.profile for inventory in inventories), default="")](release)
    if release:
        profile.check_release(release)
    use_defaults = flag(variables, "slurm_use_defaults", True)

    nodes = define_nodes(
        entries(variables, "slurm_nodes"), hosts, _renamed(hardware, variables), _real_memory(variables, profile)
    )
    if not nodes and use_defaults:
        raise InputError("The cluster has no nodes. Put hosts in the slurm_compute group, or list them in slurm_nodes.")
    kinds = alike(nodes.values())
    gres = [count for kind in kinds for count in counts_in(kind[0].keys.get("gres", ""))]
    settings = choose_settings(variables, hosts, profile, [kind[0].memory() for kind in kinds], gres)

    wanted: Sequence[Mapping[str, Any]] = entries(variables, "slurm_partitions")
    if not wanted and use_defaults:
        reported = [partition for inventory in inventories for partition in inventory.partitions]
        wanted = [{"Default": True, **reported[0]}, *reported[1:]] if reported else [profile.default_partition()]
    partitions = define_partitions(wanted, hosts)

    # An included file may name nodes, so it comes after ours and before the partitions.
    includes = setting_lines({"include": settings.pop("include", [])}, "slurm_config")
    records: dict[str, Any] = {key: settings.pop(key) for key in ("nodeset", "downnodes") if key in settings}
    top = [setting_lines(settings, "slurm_config"), [node_line(kind) for kind in kinds]]
    sets = setting_lines(records, "slurm_config")
    conf = _read_back(_file(*top, sets, [partition.line() for partition in partitions]))
    warnings = [*hardware.warnings, *odd_nodes(hosts, hardware.known.nodes), *_empty_partitions(conf)]
    for partition in partitions:
        members = conf.partitions[partition.name].nodes
        if not includes:
            check_members(partition.name, members, nodes)
        _add_billing_weights(partition, [nodes[name] for name in members if name in nodes], variables)
        conf.partitions[partition.name] = conf.partitions[partition.name]._replace(keys=partition.keys)
    if not includes:
        check_settings(conf, gres)

    files = {
        "slurm.conf": _file(*top, includes, sets, [partition.line() for partition in partitions]),
        "gres.conf": _file(gres_lines(entries(variables, "slurm_gres_config"), nodes, release, warnings)),
    }
    own = by_key(variables.get("slurm_cgroup_config"), "slurm_cgroup_config")
    cgroup = {**by_key(profile.cgroup_settings(own) if use_defaults else {}, "The defaults"), **own}
    if cgroup:
        kept = {key: value for key, value in sorted(cgroup.items()) if value is not None}
        files["cgroup.conf"] = _file(setting_lines(kept, "slurm_cgroup_config"))
    return Configuration(files, conf, warnings)


def _file(*sections: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in ([HEADER], *sections) if lines) + "\n"


def _read_back(text: str) -> SlurmConf:
    return read_slurm_conf("The new slurm.conf", text)


def _real_memory(variables: Mapping[str, Any], profile: Profile) -> Callable[[int], int]:
    reserve = variables.get("slurm_memory_reserve_mb")
    if reserve is None:
        return profile.real_memory
    if not str(reserve).isdecimal():
        raise InputError(f"slurm_memory_reserve_mb is {reserve!r}. Give a whole number of MiB.")
    return lambda memory_mb: memory_mb - int(reserve)


def _renamed(hardware: Hardware, variables: Mapping[str, Any]) -> Hardware:
    """The site's names for GPU types. The stored hardware keeps the discovered ones."""
    names = variables.get("slurm_gpu_type_names")
    if not names:
        return hardware
    if not isinstance(names, Mapping):
        raise InputError(f"slurm_gpu_type_names is {names!r}. Give a mapping from a discovered type to your name.")
    new: dict[str | None, str] = {str(old): name_of(name, f"slurm_gpu_type_names.{old}") for old, name in names.items()}
    nodes = {
        name: record._replace(gres=tuple(gres._replace(type=new.get(gres.type, gres.type)) for gres in record.gres))
        for name, record in hardware.known.nodes.items()
    }
    return hardware._replace(known=hardware.known._replace(nodes=nodes))


def _add_billing_weights(partition: Partition, nodes: Sequence[Node], variables: Mapping[str, Any]) -> None:
    if "tresbillingweights" in partition.keys:
        return
    kinds = {node.keys.get("gres", "") for node in nodes}
    types = sorted({count.type for kind in kinds for count in counts_in(kind) if count.name == "gpu"})
    if weights := billing_weights(variables, partition.name, types):
        partition.keys["tresbillingweights"] = weights


def _empty_partitions(conf: SlurmConf) -> list[str]:
    empty = [name for name, partition in conf.partitions.items() if "nodes" not in partition.keys]
    return [f'Partition "{name}" has no nodes. Give it Nodes or groups.' for name in empty]
