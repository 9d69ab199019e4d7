"""Reads the cluster's state from the controller for `slurm_facts`."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Collection, Dict, List, Mapping, NamedTuple, Optional, Tuple, TypeVar

from ..._errors import CommandError, CommandTimeoutError, ParseError
from ..client import SlurmClient
from ..counters import Counters, name_filter, read_assoc_mgr
from ..jobs import WAITING, Job, read_job_gpus
from ..licenses import License
from ..nodes import Node
from ..partitions import Partition
from ..reservations.booking import Existing
from ..reservations.cluster import read_existing
from ..settings import Settings
from .fair_share import read_fair_share
from .job_summary import holding_gpus
from .reasons import understand

_PRIVATE_DATA_ADVICE = "Run as root, SlurmUser or a Slurm operator to see everything."

_Item = TypeVar("_Item")


class ClusterState(NamedTuple):
    """The controller's state at one moment. A part that was not read is None."""

    settings: Settings
    time: int
    nodes: Optional[List[Node]]
    partitions: Optional[List[Partition]]
    jobs: Optional[List[Job]]
    job_gpus: Mapping[str, Optional[int]]
    notes: List[str]
    counters: Counters = Counters()
    licenses: Optional[List[License]] = None
    reservations: Optional[Dict[str, Existing]] = None
    fair_share: Optional[List[Dict[str, object]]] = None


def read_cluster(slurm: SlurmClient, subsets: Collection[str]) -> ClusterState:
    """Read the subsets with at most nine commands, whatever the cluster's size."""
    settings = slurm.settings()
    now = int(time.time())
    private = settings.words("PrivateData")
    notes = []

    def unless_private(subset: str, read: Callable[[], List[_Item]]) -> Optional[List[_Item]]:
        try:
            return read()
        except CommandError as error:
            if subset not in private or "permission denied" not in str(error):
                raise
        notes.append(f"PrivateData hides {subset} from this user, so they are left out. {_PRIVATE_DATA_ADVICE}")
        return None

    # Read the nodes and the jobs concurrently, so that they describe nearly the same moment.
    with ThreadPoolExecutor(1) as pool:
        queue = pool.submit(_read_queue, slurm, settings) if "jobs" in subsets else None
        nodes = unless_private("nodes", slurm.nodes) if "nodes" in subsets or "partitions" in subsets else None
        partitions = unless_private("partitions", slurm.partitions) if "partitions" in subsets else None
        jobs, job_gpus = queue.result() if queue else (None, {})
    if queue and "jobs" in private and not _is_slurm_owner(settings):
        notes.append(
            f"PrivateData hides other users' jobs, so they may be missing from the counts. {_PRIVATE_DATA_ADVICE}"
        )
    if None in job_gpus.values():
        notes.append(
            f"PrivateData hides which GPUs the jobs hold, and AccountingStorageTRES lacks GPUs. {_PRIVATE_DATA_ADVICE}"
        )
    return _with_scheduling_data(slurm, subsets, ClusterState(settings, now, nodes, partitions, jobs, job_gpus, notes))


def _with_scheduling_data(slurm: SlurmClient, subsets: Collection[str], state: ClusterState) -> ClusterState:
    """Add the data that decides when jobs start. The other facts do not need it, so a failure is only a note."""
    settings = state.settings

    def attempt(wanted: object, what: str, private: str, read: Callable[[], _Item]) -> Optional[_Item]:
        if not wanted:
            return None
        if private in settings.words("PrivateData") and not _is_slurm_owner(settings):
            state.notes.append(f"PrivateData may hide some of {what} from this user. {_PRIVATE_DATA_ADVICE}")
        try:
            return read()
        except (CommandError, ParseError) as error:
            state.notes.append(f"Slurm did not give {what}. {error}")
            return None

    waiting = {(job.reason, job.user) for job in state.jobs or () if job.state in WAITING}
    limited = {user for reason, user in waiting if understand(reason).limit}
    users = name_filter("users", sorted(limited))
    counters = attempt(
        limited, "the limits that hold jobs", "usage", lambda: read_assoc_mgr(slurm.runner, "assoc,qos", users)
    )
    needs_licenses = "licenses" in subsets or any(reason == "Licenses" for reason, _ in waiting)
    # Other priority plugins have no fair share, and sshare fails with them.
    has_shares = settings.has_slurmdbd and settings.get("PriorityType") == "priority/multifactor"
    return state._replace(
        counters=counters or Counters(),
        licenses=attempt(needs_licenses, "the licences", "", slurm.licenses),
        reservations=attempt(
            "reservations" in subsets, "the reservations", "reservations", lambda: read_existing(slurm)
        ),
        fair_share=attempt(
            "fair_share" in subsets and has_shares, "the fair shares", "usage", lambda: read_fair_share(slurm.runner)
        ),
    )


def _read_queue(slurm: SlurmClient, settings: Settings) -> Tuple[List[Job], Mapping[str, Optional[int]]]:
    jobs = slurm.jobs()
    if "gpu" not in settings.words("GresTypes") or "gres/gpu" in settings.words("AccountingStorageTRES"):
        return jobs, {}
    holding = holding_gpus(jobs)
    try:
        return jobs, read_job_gpus(slurm.runner, holding) if holding else {}
    except CommandError as error:
        # On 22.05, scontrol crashes on a job's details if the user may not read the nodes.
        if "nodes" not in settings.words("PrivateData") or isinstance(error, CommandTimeoutError):
            raise
        return jobs, dict.fromkeys(job.number for job in holding)


def _is_slurm_owner(settings: Settings) -> bool:
    return os.geteuid() == 0 or (settings.get("SlurmUser") or "").endswith(f"({os.geteuid()})")
