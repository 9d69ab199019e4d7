"""A step of a change, and what has been observed when the next ones are decided."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._slurm.change.results import HostResult, Outcome, Problem, Review
from .._planning.hosts import Surveyed

Options = Mapping[str, object]


@dataclass(frozen=True)
class Step:
    name: str
    tasks: str  # a file of roles/slurm/tasks/steps, without its ending
    hosts: Mapping[str, Options] | None = None  # those that take it, each with its own options; None for the primary
    options: Options = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return self.hosts is not None and not self.hosts


@dataclass(frozen=True)
class Observed:
    check_mode: bool
    controllers: Sequence[str]  # of the inventory, the primary first
    primary: Surveyed
    hosts: Mapping[str, Surveyed]  # those that take part, and have neither failed nor gone off
    retired: Mapping[str, Surveyed] = field(default_factory=dict)  # those that have jobs are in `hosts` too
    absent: Sequence[str] = ()  # those of the play that have
    network_problems: Sequence[tuple[str, Sequence[str]]] = ()
    checked: Mapping[str, HostResult] = field(default_factory=dict)
    changing_databases: Sequence[str] = ()  # the hosts whose slurmdbd is not as planned
    review: Review | None = None
    written: Mapping[str, HostResult] = field(default_factory=dict)
    restarted: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the daemons that did while it was down
    write_problems: Sequence[Problem] = ()
    daemon_problems: Sequence[Problem] = ()  # of the last step for the other daemons
    rollback_problems: Sequence[Problem] = ()
    outcome: Outcome = field(default_factory=Outcome)


def each(hosts: Iterable[str]) -> dict[str, Options]:
    """For a step whose hosts have no options of their own."""
    return {host: {} for host in hosts}
