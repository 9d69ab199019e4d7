"""Merges the nodes' gres.conf files and compares their cgroup.conf files. site.yml writes one of each for all."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...module_utils._hostlist import expand, fold
from .schema import Line


def merged_gres(lines: Sequence[Line], nodes: Sequence[str], by_node: Mapping[str, list[Line]]) -> list[Line]:
    """Return the controller's lines. If a node's lines differ, return NodeName lines that preserve each node's."""
    named_lines = defaultdict(list)
    for line in lines:
        for node in dict.fromkeys(expand(line.get("NodeName", ""))):
            named_lines[node].append({key: value for key, value in line.items() if key != "NodeName"})
    common = [line for line in lines if "NodeName" not in line]
    if all(found == named_lines[node] + common for node, found in by_node.items()):
        return list(lines)
    nodes_by_lines = defaultdict(list)
    for node in nodes:
        node_lines = by_node.get(node, named_lines[node] + common)
        nodes_by_lines[tuple(tuple(line.items()) for line in node_lines)].append(node)

    return [{"NodeName": fold(names), **dict(line)} for shared, names in nodes_by_lines.items() for line in shared]


def differing_cgroups(settings: Mapping[str, str], by_node: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [node for node, found in by_node.items() if found != settings]
