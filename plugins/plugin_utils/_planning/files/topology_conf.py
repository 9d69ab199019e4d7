import graphlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ....module_utils._errors import InputError
from ....module_utils._hostlist import fold, natural_key
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Host, Hosts
from ..layout import lay_out
from ..needed import RequiredSetting
from ..spec import ClusterSpec
from ..values import name_of

_BLOCKS_FROM = Release(23, 11)


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    on_switches, in_blocks = _hosts_in_topology(hosts)
    if on_switches and in_blocks:
        raise InputError(
            f"{on_switches[0].inventory_name} has slurm_switch, and {in_blocks[0].inventory_name} has slurm_block. "
            "topology.conf holds a tree or blocks. Keep one, or put a topology.yaml into slurm_files."
        )
    if in_blocks and release and release < _BLOCKS_FROM:
        raise InputError(f"slurm_block needs Slurm {_BLOCKS_FROM} or later, and this is {release}. Use slurm_switch.")
    if on_switches:
        yield RequiredSetting("slurm_switch", "TopologyPlugin", "topology/tree")
    if in_blocks:
        yield RequiredSetting("slurm_block", "TopologyPlugin", "topology/block")


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    on_switches, in_blocks = (
        [host for host in hosts if host.name in cluster.nodes] for hosts in _hosts_in_topology(cluster.hosts)
    )
    if not any(_hosts_in_topology(cluster.hosts)):
        return
    lines = _tree(on_switches, cluster.warnings) if on_switches else _blocks(in_blocks, cluster.spec.block_sizes)
    if left_out := cluster.nodes.keys() - {host.name for host in (*on_switches, *in_blocks)}:
        variable = "slurm_switch" if on_switches else "slurm_block"
        cluster.warnings.append(
            f"topology.conf leaves out {fold(left_out)}, which has no {variable}. "
            "Slurm may not schedule jobs on a node that is missing from the topology."
        )
    yield ManagedFile("topology.conf", lay_out("topology.conf.j2", lines=lines))


def _hosts_in_topology(hosts: Hosts) -> tuple[list[Host], list[Host]]:
    nodes = hosts.of("slurm_compute")
    on_switches = [host for host in nodes if host.switch not in (None, "")]
    in_blocks = [host for host in nodes if host.block not in (None, "")]
    return on_switches, in_blocks


def _tree(hosts: list[Host], warnings: list[str]) -> list[str]:
    nodes: dict[str, set[str]] = defaultdict(set)
    children: dict[str, set[str]] = defaultdict(set)
    for host in hosts:
        switches = host.switch if isinstance(host.switch, list) else str(host.switch).strip("/ ").split("/")
        what = f"A switch in slurm_switch of {host.inventory_name}"
        path = [name_of(switch.strip() if isinstance(switch, str) else switch, what) for switch in switches or [None]]
        if isinstance(host.switch, bool):
            name_of(host.switch, what)
        nodes[path[-1]].add(host.name)
        for parent, child in itertools.pairwise(path):
            children[parent].add(child)
    for switch in sorted(nodes.keys() & children.keys()):
        raise InputError(
            f"slurm_switch puts both {fold(nodes[switch])} and the switch {fold(children[switch])} under {switch}. "
            "A switch may have nodes or switches, not both. Give those nodes their own leaf switch."
        )
    _refuse_loop(children)
    roots = (nodes.keys() | children.keys()).difference(*children.values())
    if len(roots) > 1 and not any(_leaves(root, children) >= nodes.keys() for root in roots):
        warnings.append(f"No switch is above all of {fold(roots)}, so no job can span two of these switches.")
    leaves = [f"SwitchName={name} Nodes={fold(nodes[name])}" for name in sorted(nodes, key=natural_key)]
    return leaves + [f"SwitchName={name} Switches={fold(children[name])}" for name in sorted(children, key=natural_key)]


def _refuse_loop(children: Mapping[str, set[str]]) -> None:
    try:
        graphlib.TopologicalSorter(children).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"slurm_switch has a loop: {'/'.join(error.args[1])}. Give each switch one level.") from error


def _leaves(switch: str, children: Mapping[str, set[str]]) -> set[str]:
    return {leaf for child in children[switch] for leaf in _leaves(child, children)} if switch in children else {switch}


def _blocks(hosts: list[Host], sizes: tuple[int, ...]) -> list[str]:
    nodes: dict[str, list[str]] = defaultdict(list)
    for host in hosts:
        nodes[name_of(host.block, f"slurm_block of {host.inventory_name}")].append(host.name)
    # Slurm joins neighbouring lines into larger blocks, so b10 must follow b9.
    names = sorted(nodes, key=lambda name: re.sub(r"\d+", lambda digits: digits.group().zfill(20), name))
    lines = [f"BlockName={name} Nodes={fold(nodes[name])}" for name in names]
    if sizes:
        lines.append(f"BlockSizes={','.join(map(str, sizes))}")
    return lines
