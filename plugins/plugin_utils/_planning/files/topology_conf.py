import graphlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ....module_utils._errors import InputError
from ....module_utils._hostlist import fold, natural_key
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Host, Hosts
from ..layout import lay_out
from ..needed import Needed
from ..spec import ClusterSpec
from ..values import name_of

_BLOCKS_FROM = Release(23, 11)


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    on_switches, in_blocks = _placed(hosts)
    if on_switches and in_blocks:
        raise InputError(
            f"{on_switches[0].inventory_name} has slurm_switch, and {in_blocks[0].inventory_name} has slurm_block. "
            "topology.conf holds a tree or blocks. Keep one, or put a topology.yaml into slurm_files."
        )
    if in_blocks and release and release < _BLOCKS_FROM:
        raise InputError(f"slurm_block needs Slurm {_BLOCKS_FROM} or later, and this is {release}. Use slurm_switch.")
    if on_switches:
        yield Needed("slurm_switch", "TopologyPlugin", "topology/tree")
    if in_blocks:
        yield Needed("slurm_block", "TopologyPlugin", "topology/block")


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    on_switches, in_blocks = (
        [host for host in hosts if host.name in cluster.nodes] for hosts in _placed(cluster.hosts)
    )
    if not any(_placed(cluster.hosts)):
        return
    lines = _tree(on_switches, cluster.warnings) if on_switches else _blocks(in_blocks, cluster.spec.block_sizes)
    if left_out := cluster.nodes.keys() - {host.name for host in (*on_switches, *in_blocks)}:
        variable = "slurm_switch" if on_switches else "slurm_block"
        cluster.warnings.append(
            f"topology.conf leaves out {fold(left_out)}, which has no {variable}. "
            "Slurm may give no job to a node that is left out."
        )
    yield ManagedFile("topology.conf", lay_out("topology.conf.j2", lines=lines))


def _placed(hosts: Hosts) -> tuple[list[Host], list[Host]]:
    nodes = hosts.of("slurm_compute")
    return [host for host in nodes if host.switch not in (None, "")], [
        host for host in nodes if host.block not in (None, "")
    ]


def _tree(hosts: list[Host], warnings: list[str]) -> list[str]:
    nodes: dict[str, set[str]] = defaultdict(set)
    below: dict[str, set[str]] = defaultdict(set)
    for host in hosts:
        steps = host.switch if isinstance(host.switch, list) else str(host.switch).strip("/ ").split("/")
        what = f"A switch in slurm_switch of {host.inventory_name}"
        way = [name_of(step.strip() if isinstance(step, str) else step, what) for step in steps or [None]]
        if isinstance(host.switch, bool):
            name_of(host.switch, what)
        nodes[way[-1]].add(host.name)
        for upper, lower in itertools.pairwise(way):
            below[upper].add(lower)
    for switch in sorted(nodes.keys() & below.keys()):
        raise InputError(
            f"slurm_switch puts both {fold(nodes[switch])} and the switch {fold(below[switch])} under {switch}. "
            "Slurm takes nodes or switches. Give those nodes a leaf of their own."
        )
    _refuse_loop(below)
    tops = (nodes.keys() | below.keys()).difference(*below.values())
    if len(tops) > 1 and not any(_leaves(top, below) >= nodes.keys() for top in tops):
        warnings.append(f"No switch is above all of {fold(tops)}, so no job can have nodes under two of them.")
    leaves = [f"SwitchName={name} Nodes={fold(nodes[name])}" for name in sorted(nodes, key=natural_key)]
    return leaves + [f"SwitchName={name} Switches={fold(below[name])}" for name in sorted(below, key=natural_key)]


def _refuse_loop(below: Mapping[str, set[str]]) -> None:
    try:
        graphlib.TopologicalSorter(below).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"slurm_switch has a loop: {'/'.join(error.args[1])}. Give each switch one level.") from error


def _leaves(switch: str, below: Mapping[str, set[str]]) -> set[str]:
    return {leaf for lower in below[switch] for leaf in _leaves(lower, below)} if switch in below else {switch}


def _blocks(hosts: list[Host], sizes: tuple[int, ...]) -> list[str]:
    nodes: dict[str, list[str]] = defaultdict(list)
    for host in hosts:
        nodes[name_of(host.block, f"slurm_block of {host.inventory_name}")].append(host.name)
    # Slurm joins neighbouring lines into larger blocks, so b10 must follow b9.
    names = sorted(nodes, key=lambda name: re.sub(r"\d+", lambda digits: digits.group().zfill(20), name))
    lines = [f"BlockName={name} Nodes={fold(nodes[name])}" for name in names]
    return lines + [f"BlockSizes={','.join(map(str, sizes))}"] * bool(sizes)
