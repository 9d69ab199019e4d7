"""topology.conf as slurm_switch or slurm_block, where site.yml would then find nothing to do about it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import ClusterError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.compare import choose_action, parse_set
from ...module_utils._slurm.conf.topology import FILE_NAME, TopologyLine, read_topology
from ...module_utils._slurm.host.managed_file import NOTHING, texts_of
from ...module_utils._slurm.host.observed import Controller
from .._planning.hosts import read_hosts
from .._planning.planner import make_plan
from .._planning.releases import OLDEST
from .._planning.spec import read_spec
from .site import NoSources, Site

_VARIABLES = {"topology/tree": "slurm_switch", "topology/block": "slurm_block"}


class Topology(NamedTuple):
    by_host: Mapping[str, Mapping[str, str]]  # the variables of each inventory host
    for_all: Mapping[str, object]
    why_not: str = ""  # where it stays a file


def stays_a_file(why: str) -> Topology:
    return Topology({}, {}, why)


def as_variables(site: Site, text: str) -> Topology:
    variable, lines = _VARIABLES.get("".join(site.values("topologyplugin"))), read_topology(text)
    if not variable:
        return stays_a_file("TopologyPlugin is neither topology/tree nor topology/block")
    places = _places(lines or [])
    if not lines or not places:
        return stays_a_file("it has an Include, a line that cannot be read, or no node")
    hosts = {site.slurm_name(host): host for host in site.groups.get("slurm_compute", ())}
    if without := places.keys() - hosts.keys():
        return stays_a_file(f"{fold(without)[:200]} is no host of slurm_compute")
    sizes = [size for line in lines if line.key == "blocksizes" for size in line.value.split(",")]
    for_all = {"slurm_block_sizes": sizes} if sizes else {}
    try:
        takes_action = _takes_action(site, text, {node: {variable: places[node]} for node in places}, for_all)
    except ClusterError as error:
        return stays_a_file(f"site.yml would refuse the variables: {str(error).rstrip('.')}")
    if takes_action:
        return stays_a_file(
            f"the file that {variable} gives would take a reconfigure. That has the leaves first, in the order of "
            "their names, one way up from each, and no LinkSpeed"
        )
    return Topology({hosts[node]: {variable: place} for node, place in places.items()}, for_all)


def _places(lines: Sequence[TopologyLine]) -> dict[str, str]:
    above = {lower: line.value for line in lines for lower in line.switches}
    places = {}
    for line in lines:
        way = [line.value]
        while way[0] in above and above[way[0]] not in way:
            way.insert(0, above[way[0]])
        places.update(dict.fromkeys(line.nodes, "/".join(way)))
    return places


def _takes_action(site: Site, text: str, by_node: Mapping[str, Mapping[str, str]], more: Mapping[str, object]) -> bool:
    """Asks the code of site.yml, about a cluster of only these nodes."""
    variables = {
        "slurm_cluster_name": "imported",
        "slurm_use_defaults": False,
        "slurm_version": str(site.release or ""),
        "slurm_nodes": [{"name": fold(by_node), "Sockets": 1}],
        **more,
    }
    hostvars = {node: {**own, "slurm_node_name": node} for node, own in by_node.items()}
    hosts = read_hosts(hostvars, {"slurm_controller": list(hostvars)[:1], "slurm_compute": list(hostvars)})
    files = make_plan(read_spec(variables, NoSources()), hosts, Controller("", "", "", False), hostvars).files
    new, old = (parse_set(site.config_dir, {**texts_of(files), **own}) for own in ({}, {FILE_NAME: text}))
    return choose_action([old], new, site.release or OLDEST, files).kind != NOTHING
