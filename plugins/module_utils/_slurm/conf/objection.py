"""What we dislike in Slurm's files. It is refused where it is new, and a warning where the cluster has it already."""

from typing import Dict, Iterable, NamedTuple, Sequence

from ..._hostlist import fold

NODES = "<nodes>"

# The text of each objection to the files in place, with a hostlist of its nodes.
Standing = Dict[str, str]


class Objection(NamedTuple):
    text: str  # the same for the same fault, however the file is laid out; NODES stands for its nodes
    nodes: Sequence[str] = ()
    fatal: bool = False  # slurmctld does not start with it, so it is refused also where it is not new

    @property
    def message(self) -> str:
        return self.text.replace(NODES, fold(self.nodes)[:500])


def merged(objections: Iterable[Objection]) -> Sequence[Objection]:
    """Each text once, with all its nodes."""
    found: Dict[str, Objection] = {}
    for objection in objections:
        earlier = found.get(objection.text, objection._replace(nodes=()))
        found[objection.text] = earlier._replace(nodes=[*earlier.nodes, *objection.nodes])
    return list(found.values())
