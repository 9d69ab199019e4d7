"""Describes the cluster from the spec and the hardware. Every managed file is rendered from this description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.budget.shares import SHARED, shares_in
from ...module_utils._slurm.conf.checks import objections
from ...module_utils._slurm.conf.gres_conf import read_gres_conf
from ...module_utils._slurm.conf.objection import Standing
from ...module_utils._slurm.conf.slurm_conf import SlurmConf, read_slurm_conf, whole_number
from ...module_utils._slurm.settings import Release
from .cray_xc import CrayXC
from .declared_policy import check_policy
from .gres import gres_lines, parse_gres_counts
from .hardware import Hardware
from .hosts import Hosts
from .layout import lay_out
from .needed import RequiredSetting
from .nodes import NodeDefinition, define_nodes, group_equal_nodes, node_line, outlier_warnings
from .partitions import ListedPartition, check_members, partition_line, read_partitions
from .profile import Profile
from .settings import choose_settings
from .spec import ClusterSpec
from .tolerance import check_objections
from .values import Keys, lines_of, pairs, value_of

_PROFILES = {"": Profile, "cray_xc": CrayXC}
_AFTER_NODES = ("nodeset", "downnodes")


class SlurmConfLines(NamedTuple):
    """The variables of the template slurm.conf.j2."""

    settings: list[tuple[str, str]]
    nodes: list[Keys]
    includes: Sequence[str]
    node_sets: list[tuple[str, str]]
    partitions: list[Keys]

    def text(self) -> str:
        return lay_out("slurm.conf.j2", **self._asdict())


@dataclass(frozen=True)
class PlannedCluster:
    spec: ClusterSpec
    hosts: Hosts
    release: Release | None
    profile: Profile
    nodes: dict[str, NodeDefinition]
    lines: SlurmConfLines
    conf: SlurmConf  # `lines` as Slurm will parse them, without the included files
    gres_lines: list[Keys]
    warnings: list[str]  # a renderer may add warnings
    has_slurm_user: bool = False  # whether SlurmUser will exist on the primary when the files are written


def describe_cluster(
    spec: ClusterSpec,
    hosts: Hosts,
    hardware: Hardware,
    release: Release | None,
    standing: Sequence[Standing],
    needed: Sequence[RequiredSetting],
) -> PlannedCluster:
    """`standing` holds the objections to the files that the hosts already have."""
    profile = _PROFILES[max((source.profile for source in hardware.known.inventories.values()), default="")](release)
    if release:
        profile.check_release(release)
    nodes = define_nodes(spec.nodes, hosts, _with_renamed_gpu_types(hardware, spec), _real_memory(spec, profile))
    if not nodes and spec.use_defaults:
        raise InputError("The cluster has no nodes. Put hosts in the slurm_compute group, or list them in slurm_nodes.")
    node_groups = group_equal_nodes(nodes.values())
    gres = [parse_gres_counts(group[0].keys.get("gres", "")) for group in node_groups]
    settings = choose_settings(spec, hosts, profile, [group[0].memory() for group in node_groups], gres, needed)
    includes = settings.pop("include", None) or ()
    node_sets = lines_of({key: settings.pop(key) for key in _AFTER_NODES if key in settings})
    partitions = [partition_line(partition, hosts) for partition in _partitions(spec, hardware, profile)]
    lines = SlurmConfLines(lines_of(settings), [node_line(group) for group in node_groups], (), node_sets, partitions)

    conf = read_slurm_conf("The new slurm.conf", lines.text())
    empty = [name for name, partition in conf.partitions.items() if "nodes" not in partition.keys]
    warnings = [*hardware.warnings, *outlier_warnings(hosts, hardware.known.nodes)]
    warnings += [f'Partition "{name}" has no nodes. Give it Nodes or groups.' for name in empty]
    for line in partitions:
        name = line["partitionname"]
        members = conf.partitions[name].nodes
        if not includes:
            check_members(name, conf.partitions[name], nodes)
        own = [nodes[member] for member in members if member in nodes]
        _add_billing_weights(line, own, spec, warnings)
        if own and len(own) == len(members):
            _add_default_memory(line, own, spec, profile, conf)
        conf.partitions[name] = conf.partitions[name]._replace(keys=line)
    check_policy(spec, conf)
    devices = gres_lines(spec.gres_config, nodes, release, warnings)
    gres_conf = read_gres_conf("The new gres.conf", "\n".join(map(pairs, devices)))
    cgroup = {key: value_of(spec.cgroup_config, key) for key in spec.cgroup_config}
    warnings += check_objections(objections(conf, gres_conf, cgroup, release, bool(includes)), standing)
    return PlannedCluster(
        spec, hosts, release, profile, nodes, lines._replace(includes=includes), conf, devices, warnings
    )


def _partitions(spec: ClusterSpec, hardware: Hardware, profile: Profile) -> tuple[ListedPartition, ...]:
    if spec.partitions is not None or not spec.use_defaults:
        return spec.partitions or ()
    reported = [partition for source in hardware.known.inventories.values() for partition in source.partitions]
    return read_partitions(
        [{"Default": True, **reported[0]}, *reported[1:]] if reported else [profile.default_partition()]
    )


def _real_memory(spec: ClusterSpec, profile: Profile) -> Callable[[int], int]:
    reserve = spec.memory_reserve_mb
    return profile.real_memory if reserve is None else lambda memory_mb: memory_mb - reserve


def _with_renamed_gpu_types(hardware: Hardware, spec: ClusterSpec) -> Hardware:
    """Apply slurm_gpu_type_names to a copy, because the stored hardware keeps the discovered types."""
    names = spec.gpu_type_names
    if not names:
        return hardware
    nodes = {
        name: record._replace(
            gres=tuple(gres._replace(type=names.get(gres.type or "", gres.type)) for gres in record.gres)
        )
        for name, record in hardware.known.nodes.items()
    }
    return hardware._replace(known=hardware.known._replace(nodes=nodes))


def _add_default_memory(
    line: Keys, nodes: Sequence[NodeDefinition], spec: ClusterSpec, profile: Profile, conf: SlurmConf
) -> None:
    """The cluster's default fits its smallest node. A partition without that node gets the default that fits it."""
    common, given = conf.settings.get("defmempercpu"), {*line, *spec.config}
    if not (spec.use_defaults and common) or given & {"defmempercpu", "defmempernode"} or "include" in spec.config:
        return
    kinds = {tuple(node.keys.items()): node for node in nodes}.values()
    fitting = profile.memory_settings([node.memory() for node in kinds])["DefMemPerCPU"]
    limits = {**conf.settings, **line}
    maximums = (whole_number(limits.get(key, "")) for key in ("maxmempercpu", "maxmempernode"))
    own = min([fitting, *filter(None, maximums)])
    if own and str(own) != common:
        line["defmempercpu"] = str(own)


def _add_billing_weights(line: Keys, nodes: Sequence[NodeDefinition], spec: ClusterSpec, warnings: list[str]) -> None:
    if "tresbillingweights" in line:
        return
    kinds = {node.keys.get("gres", "") for node in nodes}
    types = sorted({count.type for kind in kinds for count in parse_gres_counts(kind) if count.name == "gpu"})
    shares = {share for kind in kinds for share in shares_in(parse_gres_counts(kind))}
    if weights := spec.accounting.billing_weights(line["partitionname"], types, shares):
        line["tresbillingweights"] = weights
        untyped = {
            count.name for kind in kinds for count in parse_gres_counts(kind) if count.name in SHARED and not count.type
        }
        warnings += [
            f'In partition "{line["partitionname"]}", a budget pays the highest price for a {name} that has no type in '
            f"the node's Gres, because Slurm then records no type. Add the type, as in gpu:a100:4,{name}:a100:400."
            for name in sorted(untyped)
            if f"GRES/{name}:" in weights
        ]
