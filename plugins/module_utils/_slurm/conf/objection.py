"""A problem in Slurm's files. A new problem is refused, and one that the cluster already has is a warning."""

from typing import Dict, Iterable, NamedTuple, Sequence

from ..._hostlist import fold

NODES = "<nodes>"

# Maps the text of each objection to the installed files to a hostlist of the affected nodes.
Standing = Dict[str, str]


class Objection(NamedTuple):
    text: str  # independent of the file's layout; NODES is a placeholder for the nodes
    nodes: Sequence[str] = ()
    fatal: bool = False  # slurmctld does not start, so the problem is refused even if it is not new

    @property
    def message(self) -> str:
        return self.text.replace(NODES, fold(self.nodes)[:500])


def merged(objections: Iterable[Objection]) -> Sequence[Objection]:
    """Merge the objections that have the same text, and combine their nodes."""
    found: Dict[str, Objection] = {}
    for objection in objections:
        earlier = found.get(objection.text, objection._replace(nodes=()))
        found[objection.text] = earlier._replace(nodes=[*earlier.nodes, *objection.nodes])
    return list(found.values())
