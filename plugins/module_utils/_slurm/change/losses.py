"""The jobs, drains and reservations that a change can lose, and how to find the lost ones."""

from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Optional, Set, Union

from ..._hostlist import expand, fold
from ..._wording import short_list
from ..job_requests import JobRequest
from ..nodes import Node
from ..situation import JobState, Reservation, Situation

_MAX_LISTED = 10
# With these flags and reasons, Slurm returns a node to service by itself.
_TEMPORARY_FLAGS = ("REBOOT_REQUESTED", "REBOOT_ISSUED")
_TEMPORARY_REASONS = ("Not responding", "Node unexpectedly rebooted", "ResumeTimeout reached")


class AtRisk(NamedTuple):
    jobs: Dict[str, JobState]  # by number
    drains: Dict[str, str]  # the reason of each node that is drained, or was set down or failing
    reservations: Dict[str, Reservation]

    def __bool__(self) -> bool:
        return bool(self.jobs or self.drains or self.reservations)

    def merged_with(self, other: "AtRisk") -> "AtRisk":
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
        {name: node.reason for name, node in situation.nodes.items() if node.reason and _stays_out_of_service(node)},
        dict(situation.reservations),
    )


def lost(before: AtRisk, after: Situation) -> AtRisk:
    """Return the items of `before` that were lost, in their earlier state."""
    return AtRisk(
        {number: job for number, job in before.jobs.items() if not _job_survives(job, after)},
        {name: reason for name, reason in before.drains.items() if not _is_out_of_service(after.nodes.get(name))},
        {name: found for name, found in before.reservations.items() if not _reservation_survives(name, found, after)},
    )


def concerning(losses: AtRisk, nodes: Set[str], partitions: Set[str]) -> AtRisk:
    """Return the losses that involve one of these nodes or partitions."""
    known: Dict[str, bool] = {}

    def overlaps(hostlist: str) -> bool:
        if hostlist not in known:
            known[hostlist] = not nodes.isdisjoint(expand(hostlist))
        return known[hostlist]

    return AtRisk(
        {
            number: job
            for number, job in losses.jobs.items()
            if any(map(overlaps, job.hostlists)) or not partitions.isdisjoint(job.partition.split(","))
        },
        {name: reason for name, reason in losses.drains.items() if name in nodes},
        {
            name: found
            for name, found in losses.reservations.items()
            if overlaps(found.nodes) or found.partition in partitions
        },
    )


def in_words(losses: AtRisk) -> str:
    by_reason: Dict[str, List[str]] = {}
    for node, reason in losses.drains.items():
        by_reason.setdefault(reason, []).append(node)
    drains = [f'{fold(nodes)} ("{reason}")' for reason, nodes in by_reason.items()]
    parts = [
        named_jobs(losses.jobs.values()) if losses.jobs else "",
        f"the drain of {short_list(drains, _MAX_LISTED)}" if drains else "",
        f"the reservation {short_list(sorted(losses.reservations), _MAX_LISTED)}" if losses.reservations else "",
    ]
    return "; ".join(filter(None, parts))


def named_jobs(jobs: Iterable[Union[JobState, JobRequest]]) -> str:
    # Running jobs matter most, so they are listed first.
    ordered = sorted(jobs, key=lambda job: (job.state not in ("RUNNING", "SUSPENDED"), int(job.number)))
    users = short_list(sorted({job.user for job in ordered[_MAX_LISTED:]}), _MAX_LISTED)
    named = [f"{job.id} ({job.user}, {job.state.lower()})" for job in ordered]
    return f"the {'jobs' if len(named) > 1 else 'job'} {short_list(named, _MAX_LISTED, f'more of {users}')}"


def in_numbers(found: AtRisk) -> str:
    return f"jobs: {len(found.jobs):,}, drains: {len(found.drains):,}, reservations: {len(found.reservations):,}"


def _is_out_of_service(node: Optional[Node]) -> bool:
    return node is not None and (node.state == "down" or not node.flags.isdisjoint(("DRAIN", "FAIL")))


def _stays_out_of_service(node: Node) -> bool:
    returns = "DRAIN" not in node.flags and str(node.reason).startswith(_TEMPORARY_REASONS)
    return _is_out_of_service(node) and not returns and node.flags.isdisjoint(_TEMPORARY_FLAGS)


def _job_survives(job: JobState, after: Situation) -> bool:
    now = after.jobs.get(job.number)
    if now is None or now.has_ended or now.restarts != job.restarts:
        return False
    # Compare sets too, because the order in a hostlist follows the order of the nodes in slurm.conf.
    same_nodes = now.nodes == job.nodes or set(expand(now.nodes)) >= set(expand(job.nodes))
    return not job.is_running or (now.is_running and same_nodes)


def _reservation_survives(name: str, before: Reservation, after: Situation) -> bool:
    now = after.reservations.get(name)
    follows_the_nodes = not {"ALL_NODES", "PART_NODES"}.isdisjoint(before.flags)
    # Slurm may swap a node for another.
    return now is not None and (follows_the_nodes or len(expand(now.nodes)) >= len(expand(before.nodes)))
