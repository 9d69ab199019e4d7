"""Find the reasons why Slurm would refuse a reservation, before anything is changed."""

from typing import AbstractSet, Dict, Iterable, List, Sequence

from ..._errors import InputError, RefusedError
from ..._hostlist import expand, fold
from ..._wording import short_list
from ..accounts.declared import suggestion
from ..licenses import license_counts
from ..settings import Release
from .booking import ALL, Booking, Existing, items
from .cluster import QueuedJob, ReservationCluster, is_known_here
from .times import shown

_MAX_LISTED = 20


class OverlapError(RefusedError):
    """Slurm would refuse the reservation because it overlaps these running jobs."""

    def __init__(self, booking: Booking, jobs: List[QueuedJob]) -> None:
        ends = [job.end for job in jobs if job.end]
        later = f"Start the reservation at {shown(max(ends))} or later, or add" if len(ends) == len(jobs) else "Add"
        super().__init__(
            f"{describe_overlap(booking, jobs)} Slurm refuses such a reservation. "
            f"{later} the flag IGNORE_JOBS, which lets the jobs keep running."
        )
        self.jobs = jobs


def check_names(booking: Booking, cluster: ReservationCluster) -> None:
    if booking.partition and booking.partition not in cluster.partitions:
        raise InputError(
            f"there is no partition {booking.partition}.{suggestion(booking.partition, cluster.partitions)}"
        )
    unknown = nodes_of(booking, cluster) - cluster.nodes if booking.nodes != ALL else ()
    if unknown:
        raise InputError(f"{fold(unknown)} is not among Slurm's nodes. Correct the name, or add the node.")
    if booking.nodes == ALL and not nodes_of(booking, cluster):
        raise InputError("its partition has no nodes.")
    pool = booking.partition or cluster.default_partition
    size = len(cluster.partitions.get(pool, ()))
    if booking.node_count > size:
        where = f"the partition {pool} has {size}" if pool else "there is no default partition"
        raise InputError(f"node_count is {booking.node_count}, and {where}. Give a partition that has enough.")
    for name, count in license_counts(booking.licenses):
        if count > cluster.licenses.get(name, 0):
            has = f"{cluster.licenses.get(name, 0)}.{suggestion(name, cluster.licenses.keys() - {name})}"
            raise InputError(f"it needs {count} of the licence {name}, and Slurm has {has} See Licenses in slurm.conf.")
    if booking.has("USER_DELETE") and cluster.release and cluster.release < Release(24, 5):
        raise InputError(f"the flag USER_DELETE needs Slurm 24.05, and this is {cluster.release}. Remove the flag.")
    _check_holders(booking, cluster)


def nodes_of(booking: Booking, cluster: ReservationCluster) -> AbstractSet[str]:
    """Return the reservation's nodes, or an empty set if Slurm picks them."""
    if booking.nodes != ALL:
        return set(expand(booking.nodes))
    return cluster.partitions.get(booking.partition, frozenset()) if booking.partition else cluster.nodes


def overlapping_jobs(booking: Booking, nodes: AbstractSet[str], jobs: Sequence[QueuedJob]) -> List[QueuedJob]:
    """Return the jobs outside the reservation that may still use its nodes at its start, the last to end first."""
    found = [
        job
        for job in jobs
        if job.state in ("RUNNING", "SUSPENDED")
        and (job.end is None or job.end > booking.start or job.state == "SUSPENDED")
        and booking.name not in job.reservations
        and not nodes.isdisjoint(expand(job.nodes))
    ]
    return sorted(found, key=lambda job: (job.end is not None, -(job.end or 0), job.id))


def describe_overlap(booking: Booking, jobs: Sequence[QueuedJob]) -> str:
    def described(job: QueuedJob) -> str:
        end = "suspended" if job.state == "SUSPENDED" else f"until {shown(job.end)}" if job.end else "no time limit"
        return f"{job.id} ({job.user}, on {job.nodes}, {end})"

    noun = "jobs" if len(jobs) > 1 else "job"
    return (
        f'The reservation "{booking.name}", from {shown(booking.start)}, overlaps {len(jobs):,} running '
        f"{noun}: {short_list([described(job) for job in jobs], _MAX_LISTED)}."
    )


def check_is_unused(name: str, why: str, jobs: Iterable[QueuedJob]) -> None:
    using = [job for job in jobs if name in job.reservations and job.state != "COMPLETING"]
    if using:
        named = short_list([f"{job.id} ({job.user}, {job.state.lower()})" for job in using], _MAX_LISTED)
        raise RefusedError(
            f'The reservation "{name}" {why}, but Slurm cannot delete it while these jobs use it: {named}. '
            "Wait for the jobs, or move them out with `scontrol update JobId=ID ReservationName=`."
        )


def check_no_conflict(name: str, after: Dict[str, Existing]) -> None:
    """Check the current windows for conflicts. Slurm also compares the later occurrences of a repeating reservation."""

    def excludes_others(each: Existing) -> bool:
        return each.has_whole_nodes and not each.booking.has("MAINT", "OVERLAP")

    own = after[name]
    for other in after.values() if excludes_others(own) else ():
        at_once = other.booking.start < own.booking.end and own.booking.start < other.booking.end
        shared = set(expand(own.held)).intersection(expand(other.held)) if at_once and other is not own else ()
        if shared and excludes_others(other):
            raise RefusedError(
                f'The reservations "{name}" and "{other.booking.name}" would have {fold(shared)} at the same time. '
                "Change one of the reservations, or give one the flag MAINT or OVERLAP."
            )


def _check_holders(booking: Booking, cluster: ReservationCluster) -> None:
    def names(text: str) -> List[str]:
        return [name.lstrip("-") for name in items(text)]

    for name in names(booking.users):
        if name not in cluster.planned_users and not is_known_here("users", name):
            raise InputError(f"the controller has no user {name}. Correct the name, or create the user.")
    for name in names(booking.groups):
        if not is_known_here("groups", name):
            raise InputError(f"the controller has no Unix group {name}. For groups of the inventory, use node_groups.")
    if cluster.associations is None:
        return
    accounts, users = ({pair[side].lower() for pair in cluster.associations} for side in (0, 1))
    for name in names(booking.accounts):
        if name not in accounts:
            raise InputError(f"there is no account {name}.{suggestion(name, accounts)} See slurm_accounts.")
    for name in items(booking.users):
        if name.lower() not in users and not name.isdigit() and not name.startswith("-"):
            raise InputError(f"the user {name} is in no account, but Slurm enforces associations. Add the user to one.")
