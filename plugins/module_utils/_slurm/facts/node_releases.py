"""The nodes whose slurmd has a different Slurm release than the controller."""

from typing import Dict, Iterable, List

from ..._hostlist import fold
from ..nodes import Node
from ..settings import Release


def other_releases(nodes: Iterable[Node], controller_release: Release) -> List[Dict[str, object]]:
    """Group the nodes by release, the oldest first. A node that has never registered is left out."""
    names: Dict[str, List[str]] = {}
    for node in nodes:
        if node.version and not node.version.startswith(str(controller_release)):
            names.setdefault(node.version[:5], []).append(node.name)
    return [{"release": own, "count": len(names[own]), "hostlist": fold(names[own])} for own in sorted(names)]
