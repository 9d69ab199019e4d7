"""The nodes and the jobs on them at one moment."""

from typing import Callable, Dict, List, NamedTuple, Sequence, Union

from ..._errors import CommandError
from ..._hostlist import expand
from ..._waiting import wait_until
from ..client import SlurmClient
from ..jobs import Job
from ..nodes import Node

_LONGEST_PAUSE = 15


class Snapshot(NamedTuple):
    nodes: Dict[str, Node]
    jobs: Dict[str, List[Job]]  # by node

    def is_busy(self, name: str) -> bool:
        # A node whose jobs are all suspended looks idle.
        return self.nodes[name].busy or name in self.jobs

    def busy_among(self, names: Sequence[str]) -> List[str]:
        return [name for name in names if name in self.nodes and self.is_busy(name)]


def snapshot(nodes: Sequence[Node], jobs: Sequence[Job]) -> Snapshot:
    by_node: Dict[str, List[Job]] = {}
    for job in jobs:
        for name in expand(job.nodes):
            by_node.setdefault(name, []).append(job)
    return Snapshot({node.name: node for node in nodes}, by_node)


def read_snapshot(slurm: SlurmClient) -> Snapshot:
    return snapshot(slurm.nodes(), slurm.jobs())


def read_until(slurm: SlurmClient, condition: Callable[[Snapshot], bool], seconds: float) -> Snapshot:
    """Poll until the condition holds or the time is up, and return the last snapshot. Tolerates a slurmctld restart."""
    latest: Union[Snapshot, CommandError] = Snapshot({}, {})

    def is_met() -> bool:
        nonlocal latest
        try:
            latest = read_snapshot(slurm)
        except CommandError as error:
            latest = error
            return False
        return condition(latest)

    wait_until(is_met, seconds, _LONGEST_PAUSE)
    if isinstance(latest, CommandError):
        raise latest
    return latest
