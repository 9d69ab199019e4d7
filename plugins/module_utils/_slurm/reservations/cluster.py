"""The cluster state that reservations depend on, from the running controller or from a planned slurm.conf."""

import contextlib
import grp
import pwd
from typing import Dict, FrozenSet, List, NamedTuple, Optional, Set, Tuple

from ..._hostlist import expand
from ..client import SlurmClient
from ..conf.enforcement import requires_associations
from ..conf.slurm_conf import SlurmConf, is_default
from ..jobs import format_option, new_mark, split_records
from ..licenses import license_counts
from ..settings import Release
from .booking import Existing, parse_existing

_JOB_FIELDS = ("JobArrayID", "UserName", "State", "NodeList", "EndTime", "TimeLimit", "Reservation")

Associations = Set[Tuple[str, str]]  # (account, user) pairs; the user is empty for an account's own association


class QueuedJob(NamedTuple):
    id: str
    user: str
    state: str
    nodes: str  # a hostlist
    end: Optional[int]  # when the time limit expires; None if the job has no limit
    reservations: List[str]


class ReservationCluster(NamedTuple):
    nodes: FrozenSet[str]
    partitions: Dict[str, FrozenSet[str]]
    default_partition: str
    licenses: Dict[str, int]
    release: Optional[Release]
    associations: Optional[Associations]  # None if Slurm does not enforce associations, or if they are unknown
    existing: Dict[str, Existing]
    jobs: List[QueuedJob]
    planned_users: FrozenSet[str] = frozenset()


def read_cluster(slurm: SlurmClient, with_accounts: bool = True) -> ReservationCluster:
    settings, partitions = slurm.settings(), slurm.partitions()
    associations = None
    if with_accounts and settings.has_slurmdbd and requires_associations(settings.get("AccountingStorageEnforce")):
        rows = slurm.show(["assoc", f"cluster={settings.get('ClusterName')}"], ["Account", "User"])
        associations = {(account, user) for account, user in rows}
    return ReservationCluster(
        frozenset(node.name for node in slurm.nodes()),
        {partition.name: frozenset(expand(partition.nodes)) for partition in partitions},
        next((partition.name for partition in partitions if partition.default), ""),
        {one.name: one.total for one in slurm.licenses()},
        settings.release,
        associations,
        read_existing(slurm),
        _read_jobs(slurm),
    )


def planned_cluster(
    conf: SlurmConf,
    release: Optional[Release],
    associations: Optional[Associations],
    live: Optional[ReservationCluster],
) -> ReservationCluster:
    """Dynamic nodes and remote licences are not in slurm.conf, so they are taken from the `live` cluster."""
    enforced = requires_associations(conf.settings.get("accountingstorageenforce"))
    remote = {name: count for name, count in live.licenses.items() if "@" in name} if live else {}
    return ReservationCluster(
        frozenset(conf.nodes).union(live.nodes if live and "maxnodecount" in conf.settings else ()),
        {name: frozenset(partition.nodes) for name, partition in conf.partitions.items()},
        next((name for name, partition in conf.partitions.items() if is_default(partition.keys)), ""),
        {**remote, **dict(license_counts(conf.settings.get("licenses", "")))},
        release,
        associations if enforced else None,
        live.existing if live else {},
        live.jobs if live else [],
        frozenset([conf.settings.get("slurmuser", "root")]),
    )


def read_existing(slurm: SlurmClient) -> Dict[str, Existing]:
    return parse_existing(slurm.runner.run(["scontrol", "--oneliner", "show", "reservations"]))


def is_known_here(key: str, name: str) -> bool:
    """Return whether this host knows the name or numeric id. `key` is "users" or "groups"."""
    with contextlib.suppress(KeyError, OverflowError, ValueError):
        return bool(pwd.getpwnam(name) if key == "users" else grp.getgrnam(name))
    with contextlib.suppress(KeyError, OverflowError, ValueError):
        return bool(pwd.getpwuid(int(name)) if key == "users" else grp.getgrgid(int(name)))
    return False


def _read_jobs(slurm: SlurmClient) -> List[QueuedJob]:
    mark = new_mark()
    text = slurm.runner.run(["squeue", "--all", "--noheader", "--local", format_option(_JOB_FIELDS, mark)])
    return [
        QueuedJob(
            job, user, state, nodes, int(end) if end.isdigit() and limit != "UNLIMITED" else None, named.split(",")
        )
        for job, user, state, nodes, end, limit, named in split_records(text, mark, len(_JOB_FIELDS))
    ]
