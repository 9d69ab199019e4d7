"""The nodes whose slurmd is of another release than their controller."""

from typing import Dict, Iterable, List

from ..._hostlist import fold
from ..nodes import Node
from ..settings import Release


def other_releases(nodes: Iterable[Node], controllers: Release) -> List[Dict[str, object]]:
    """The oldest first. A node that has never registered has none."""
    names: Dict[str, List[str]] = {}
    for node in nodes:
        if node.version and not node.version.startswith(str(controllers)):
            names.setdefault(node.version[:5], []).append(node.name)
    return [{"release": own, "count": len(names[own]), "hostlist": fold(names[own])} for own in sorted(names)]
