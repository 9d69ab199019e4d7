"""What a change can lose, and what it has lost between two looks at a controller."""

from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Set

from ..._hostlist import expand, fold
from ..nodes import Node
from ..situation import JobState, Reservation, Situation

_MOST_NAMED = 10
# Slurm takes a node out of service for these, and puts it back by itself.
_PASSING_FLAGS = ("REBOOT_REQUESTED", "REBOOT_ISSUED")
_PASSING_REASONS = ("Not responding", "Node unexpectedly rebooted", "ResumeTimeout reached")


class AtRisk(NamedTuple):
    jobs: Dict[str, JobState]  # by number
    drains: Dict[str, str]  # the reason of each node that is drained, or was set down or failing
    reservations: Dict[str, Reservation]

    def __bool__(self) -> bool:
        return bool(self.jobs or self.drains or self.reservations)

    def with_those_of(self, other: "AtRisk") -> "AtRisk":
        return AtRisk(
            {**other.jobs, **self.jobs}, {**other.drains, **self.drains}, {**other.reservations, **self.reservations}
        )

    def without(self, other: "AtRisk") -> "AtRisk":
        return AtRisk(
            {number: job for number, job in self.jobs.items() if number not in other.jobs},
            {node: reason for node, reason in self.drains.items() if node not in other.drains},
            {name: found for name, found in self.reservations.items() if name not in other.reservations},
        )

    def as_dict(self) -> Dict[str, object]:
        return {
            "jobs": [job._asdict() for job in self.jobs.values()],
            "drains": self.drains,
            "reservations": {name: found._asdict() for name, found in self.reservations.items()},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "AtRisk":
        return cls(
            {job["number"]: JobState(**job) for job in data["jobs"]},
            dict(data["drains"]),
            {name: Reservation(**found) for name, found in data["reservations"].items()},
        )


NONE_AT_RISK = AtRisk({}, {}, {})


def at_risk(situation: Situation) -> AtRisk:
    return AtRisk(
        {number: job for number, job in situation.jobs.items() if not job.has_ended},
        {name: node.reason for name, node in situation.nodes.items() if node.reason and _is_kept_out(node)},
        dict(situation.reservations),
    )


def lost(before: AtRisk, after: Situation) -> AtRisk:
    """Each as it was before."""
    return AtRisk(
        {number: job for number, job in before.jobs.items() if not _goes_on(job, after)},
        {name: reason for name, reason in before.drains.items() if not _is_out(after.nodes.get(name))},
        {name: found for name, found in before.reservations.items() if not _is_whole(name, found, after)},
    )


def concerning(losses: AtRisk, nodes: Set[str], partitions: Set[str]) -> AtRisk:
    """Those that are on, or that name, one of these nodes or partitions."""
    known: Dict[str, bool] = {}

    def names_one(hostlist: str) -> bool:
        if hostlist not in known:
            known[hostlist] = not nodes.isdisjoint(expand(hostlist))
        return known[hostlist]

    return AtRisk(
        {
            number: job
            for number, job in losses.jobs.items()
            if any(map(names_one, job.hostlists)) or not partitions.isdisjoint(job.partition.split(","))
        },
        {name: reason for name, reason in losses.drains.items() if name in nodes},
        {
            name: found
            for name, found in losses.reservations.items()
            if names_one(found.nodes) or found.partition in partitions
        },
    )


def in_words(losses: AtRisk) -> str:
    # Running jobs have the most to lose, so they are the first to be named.
    jobs = sorted(losses.jobs.values(), key=lambda job: (not job.is_running, int(job.number)))
    by_reason: Dict[str, List[str]] = {}
    for node, reason in losses.drains.items():
        by_reason.setdefault(reason, []).append(node)
    drains = [f'{fold(nodes)} ("{reason}")' for reason, nodes in by_reason.items()]
    users = _first(sorted({job.user for job in jobs[_MOST_NAMED:]}), str)
    named = [f"{job.id} ({job.user}, {job.state.lower()})" for job in jobs]
    parts = [
        f"the job{'s' * (len(jobs) > 1)} {_first(named, lambda more: f'{more} of {users}')}" * bool(jobs),
        f"the drain of {_first(drains, str)}" * bool(drains),
        f"the reservation {_first(sorted(losses.reservations), str)}" * bool(losses.reservations),
    ]
    return "; ".join(filter(None, parts))


def _first(names: Sequence[str], rest: Callable[[str], str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest(f'{more:,} more')}" if more > 0 else "")


def _is_out(node: Optional[Node]) -> bool:
    return node is not None and (node.state == "down" or not node.flags.isdisjoint(("DRAIN", "FAIL")))


def _is_kept_out(node: Node) -> bool:
    returns = "DRAIN" not in node.flags and str(node.reason).startswith(_PASSING_REASONS)
    return _is_out(node) and not returns and node.flags.isdisjoint(_PASSING_FLAGS)


def _goes_on(job: JobState, after: Situation) -> bool:
    now = after.jobs.get(job.number)
    if now is None or now.has_ended or now.restarts != job.restarts:
        return False
    # The order of a hostlist follows that of the nodes.
    same_nodes = now.nodes == job.nodes or set(expand(now.nodes)) >= set(expand(job.nodes))
    return not job.is_running or (now.is_running and same_nodes)


def _is_whole(name: str, before: Reservation, after: Situation) -> bool:
    now = after.reservations.get(name)
    follows_the_nodes = not {"ALL_NODES", "PART_NODES"}.isdisjoint(before.flags)
    # Slurm may swap a node for another.
    return now is not None and (follows_the_nodes or len(expand(now.nodes)) >= len(expand(before.nodes)))
