"""What a reservation can name, and what is in its way: as the controller has it, or as a slurm.conf will make it."""

import contextlib
import grp
import pwd
from typing import Dict, FrozenSet, Iterable, List, NamedTuple, Optional, Set, Tuple

from ..._errors import ParseError
from ..._hostlist import expand
from ..client import SlurmClient
from ..conf.slurm_conf import SlurmConf, is_default
from ..jobs import new_mark
from ..licenses import license_counts
from ..settings import Release
from .booking import Existing, parse_existing

_JOB_FIELDS = ("JobArrayID", "UserName", "State", "NodeList", "EndTime", "TimeLimit", "Reservation")
_ENFORCING = frozenset(("associations", "limits", "qos", "safe", "wckeys", "all"))

Associations = Set[Tuple[str, str]]  # each an account, and a user or nothing


class Job(NamedTuple):
    id: str
    user: str
    state: str
    nodes: str  # a hostlist
    end: Optional[int]  # when its time limit is up; None if it has none
    reservations: List[str]


class Cluster(NamedTuple):
    nodes: FrozenSet[str]
    partitions: Dict[str, FrozenSet[str]]
    default_partition: str
    licenses: Dict[str, int]
    release: Optional[Release]
    associations: Optional[Associations]  # None where Slurm does not ask for one, or they are not known
    existing: Dict[str, Existing]
    jobs: List[Job]
    users_to_come: FrozenSet[str] = frozenset()


def read_cluster(slurm: SlurmClient, with_accounts: bool = True) -> Cluster:
    settings, partitions = slurm.settings(), slurm.partitions()
    associations = None
    if with_accounts and settings.has_slurmdbd and enforces(settings.words("AccountingStorageEnforce")):
        rows = slurm.show(["assoc", f"cluster={settings.get('ClusterName')}"], ["Account", "User"])
        associations = {(account, user) for account, user in rows}
    return Cluster(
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
    conf: SlurmConf, release: Optional[Release], associations: Optional[Associations], live: Optional[Cluster]
) -> Cluster:
    """Dynamic nodes and remote licences are in no file, so the `live` cluster's count too."""
    enforced = enforces(conf.settings.get("accountingstorageenforce", "").lower().split(","))
    remote = {name: count for name, count in live.licenses.items() if "@" in name} if live else {}
    return Cluster(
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


def enforces(words: Iterable[str]) -> bool:
    """Of AccountingStorageEnforce: whether a user needs an association."""
    return not _ENFORCING.isdisjoint(words)


def is_known_here(key: str, name: str) -> bool:
    """Whether this host has the name, or the number, among its `users` or its `groups`."""
    with contextlib.suppress(KeyError, OverflowError, ValueError):
        return bool(pwd.getpwnam(name) if key == "users" else grp.getgrnam(name))
    with contextlib.suppress(KeyError, OverflowError, ValueError):
        return bool(pwd.getpwuid(int(name)) if key == "users" else grp.getgrgid(int(name)))
    return False


def _read_jobs(slurm: SlurmClient) -> List[Job]:
    mark = new_mark()
    columns = ",".join(f"{field}:{mark}" for field in _JOB_FIELDS)
    text = slurm.runner.run(["squeue", "--all", "--noheader", "--local", f"--Format={columns}"])
    records = [record.split(mark) for record in text.replace(f"{mark}(null)", mark).split(f"{mark}\n")]
    if records.pop() != [""] or any(len(record) != len(_JOB_FIELDS) for record in records):
        raise ParseError(f"`squeue` did not print the {len(_JOB_FIELDS)} fields asked for. It began: {text[:300]!r}")
    return [
        Job(job, user, state, nodes, int(end) if end.isdigit() and limit != "UNLIMITED" else None, named.split(","))
        for job, user, state, nodes, end, limit, named in records
    ]
