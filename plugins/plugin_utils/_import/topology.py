"""Converts topology.conf to slurm_switch or slurm_block, if site.yml would then need no reconfigure."""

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


class TopologyImport(NamedTuple):
    by_host: Mapping[str, Mapping[str, str]]  # the variables of each inventory host
    for_all: Mapping[str, object]
    file_reason: str = ""  # why topology.conf is imported as a file instead; empty if it is converted


def keep_as_file(why: str) -> TopologyImport:
    return TopologyImport({}, {}, why)


def as_variables(site: Site, text: str) -> TopologyImport:
    variable, lines = _VARIABLES.get("".join(site.values("topologyplugin"))), read_topology(text)
    if not variable:
        return keep_as_file("TopologyPlugin is neither topology/tree nor topology/block")
    paths = _node_paths(lines or [])
    if not lines or not paths:
        return keep_as_file("it has an Include, a line that cannot be read, or no node")
    hosts = {site.slurm_name(host): host for host in site.groups.get("slurm_compute", ())}
    if unknown := paths.keys() - hosts.keys():
        return keep_as_file(f"{fold(unknown)[:200]} is not a host in slurm_compute")
    sizes = [size for line in lines if line.key == "blocksizes" for size in line.value.split(",")]
    for_all = {"slurm_block_sizes": sizes} if sizes else {}
    try:
        needs_action = _needs_action(site, text, {node: {variable: paths[node]} for node in paths}, for_all)
    except ClusterError as error:
        return keep_as_file(f"site.yml would refuse the variables: {str(error).rstrip('.')}")
    if needs_action:
        return keep_as_file(
            f"the file generated from {variable} would need a reconfigure. The generated file lists the leaf switches "
            "first, sorted by name, gives each switch one parent, and has no LinkSpeed"
        )
    return TopologyImport({hosts[node]: {variable: path} for node, path in paths.items()}, for_all)


def _node_paths(lines: Sequence[TopologyLine]) -> dict[str, str]:
    parents = {lower: line.value for line in lines for lower in line.switches}
    paths = {}
    for line in lines:
        path = [line.value]
        while path[0] in parents and parents[path[0]] not in path:
            path.insert(0, parents[path[0]])
        paths.update(dict.fromkeys(line.nodes, "/".join(path)))
    return paths


def _needs_action(
    site: Site, text: str, by_node: Mapping[str, Mapping[str, str]], cluster_variables: Mapping[str, object]
) -> bool:
    """Run site.yml's planner on a cluster of only these nodes, and compare its topology.conf with `text`."""
    variables = {
        "slurm_cluster_name": "imported",
        "slurm_use_defaults": False,
        "slurm_version": str(site.release or ""),
        "slurm_nodes": [{"name": fold(by_node), "Sockets": 1}],
        **cluster_variables,
    }
    hostvars = {node: {**own, "slurm_node_name": node} for node, own in by_node.items()}
    hosts = read_hosts(hostvars, {"slurm_controller": list(hostvars)[:1], "slurm_compute": list(hostvars)})
    files = make_plan(read_spec(variables, NoSources()), hosts, Controller("", "", "", False), hostvars).files
    new, old = (parse_set(site.config_dir, {**texts_of(files), **own}) for own in ({}, {FILE_NAME: text}))
    return choose_action([old], new, site.release or OLDEST, files).kind != NOTHING
