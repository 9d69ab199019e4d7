"""A step of a change, and the results from which the next steps are chosen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._slurm.change.results import HostResult, Outcome, Problem, Review
from .._planning.hosts import Surveyed

Options = Mapping[str, object]


@dataclass(frozen=True)
class Step:
    name: str
    tasks: str  # a file of roles/slurm/tasks/steps, without its extension
    hosts: Mapping[str, Options] | None = None  # each host that runs it, with its options; None for the primary
    options: Options = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return self.hosts is not None and not self.hosts


@dataclass(frozen=True)
class Observed:
    check_mode: bool
    controllers: Sequence[str]  # inventory names, the primary first
    primary: Surveyed
    hosts: Mapping[str, Surveyed]  # participating hosts that have not failed or become unreachable
    retired: Mapping[str, Surveyed] = field(default_factory=dict)  # a host with jobs is also in `hosts`
    absent: Sequence[str] = ()  # hosts of the play that have failed or become unreachable
    network_problems: Sequence[tuple[str, Sequence[str]]] = ()
    checked: Mapping[str, HostResult] = field(default_factory=dict)
    changing_databases: Sequence[str] = ()  # the hosts whose slurmdbd is not as planned
    review: Review | None = None
    written: Mapping[str, HostResult] = field(default_factory=dict)
    restarted: Mapping[str, Sequence[str]] = field(default_factory=dict)  # while the controller was down
    write_problems: Sequence[Problem] = ()
    daemon_problems: Sequence[Problem] = ()  # from the final start, reload or restart
    rollback_problems: Sequence[Problem] = ()
    outcome: Outcome = field(default_factory=Outcome)


def each(hosts: Iterable[str]) -> dict[str, Options]:
    """For a step whose hosts have no options of their own."""
    return {host: {} for host in hosts}
