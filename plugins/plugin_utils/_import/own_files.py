"""gres.conf and cgroup.conf need not be the same on every node, and site.yml writes one of each for all."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...module_utils._hostlist import expand, fold
from .schema import Line


def merged_gres(lines: Sequence[Line], nodes: Sequence[str], own: Mapping[str, list[Line]]) -> list[Line]:
    """The controller's lines, unless a node has other ones in `own`: then lines that give each node what it has."""
    named = defaultdict(list)
    for line in lines:
        for node in dict.fromkeys(expand(line.get("NodeName", ""))):
            named[node].append({key: value for key, value in line.items() if key != "NodeName"})
    common = [line for line in lines if "NodeName" not in line]
    if all(found == named[node] + common for node, found in own.items()):
        return list(lines)
    owners = defaultdict(list)
    for node in nodes:
        owners[tuple(tuple(line.items()) for line in own.get(node, named[node] + common))].append(node)
    return [{"NodeName": fold(names), **dict(line)} for kind, names in owners.items() for line in kind]


def differing_cgroups(settings: Mapping[str, str], own: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [node for node, found in own.items() if found != settings]
