"""What `slurm_facts` reads, and how much of it goes back to the control node."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Collection, Dict, List, Mapping, NamedTuple, Optional, Tuple, TypeVar

from .._errors import CommandError, CommandTimeoutError, InputError
from . import job_summary, node_summary
from .client import SlurmClient
from .health_drains import summarise_health
from .jobs import Job, read_job_gpus
from .node_releases import other_releases
from .nodes import Node
from .partitions import Partition
from .settings import Settings

MAX_LISTED = 1000
_JOB_LISTS = ("running_jobs", "long_running_jobs")
_OTHER_LISTS = ("nodes.idle", "nodes.problems", "health_check.nodes", "users")
_TO_SEE_ALL = "Run as root, SlurmUser or a Slurm operator to see all."

_Item = TypeVar("_Item")


class ClusterState(NamedTuple):
    """The controller at one moment. What was not asked for is None."""

    settings: Settings
    time: int
    nodes: Optional[List[Node]]
    partitions: Optional[List[Partition]]
    jobs: Optional[List[Job]]
    job_gpus: Mapping[str, Optional[int]]
    notes: List[str]


def read_cluster(slurm: SlurmClient, subsets: Collection[str]) -> ClusterState:
    """At most five commands, whatever the cluster's size."""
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
        notes.append(f"PrivateData hides {subset} from this user, so they are left out. {_TO_SEE_ALL}")
        return None

    # Side by side, so that the nodes and the jobs are of nearly the same moment.
    with ThreadPoolExecutor(1) as pool:
        queue = pool.submit(_read_queue, slurm, settings) if "jobs" in subsets else None
        nodes = unless_private("nodes", slurm.nodes) if "nodes" in subsets or "partitions" in subsets else None
        partitions = unless_private("partitions", slurm.partitions) if "partitions" in subsets else None
        jobs, job_gpus = queue.result() if queue else (None, {})
    if queue and "jobs" in private and not _is_slurm_owner(settings, os.geteuid()):
        notes.append(f"PrivateData hides other users' jobs, so they may be missing from the counts. {_TO_SEE_ALL}")
    if None in job_gpus.values():
        notes.append(
            f"PrivateData hides which GPUs the jobs hold, since AccountingStorageTRES lacks them. {_TO_SEE_ALL}"
        )
    return ClusterState(settings, now, nodes, partitions, jobs, job_gpus, notes)


def summarise(state: ClusterState, long_running_days: float, max_jobs: Optional[int]) -> Dict[str, object]:
    """The facts. With `max_jobs` None no list is cut short."""
    settings = state.settings
    hosts = (settings.get(f"SlurmctldHost[{index}]") for index in range(16))
    truncated: Dict[str, int] = {}
    facts: Dict[str, object] = {
        "cluster_name": settings.get("ClusterName"),
        "version": settings.get("SLURM_VERSION"),
        "controllers": [host.partition("(")[0] for host in hosts if host],
        "has_slurmdbd": settings.has_slurmdbd,
        "time": state.time,
        "notes": state.notes,
        "truncated": truncated,
    }
    if state.nodes is not None:
        kinds = node_summary.kinds_of(state.nodes)
        facts["nodes"] = node_summary.summarise_nodes(state.nodes, kinds)
        facts["health_check"] = summarise_health(state.nodes, settings)
        facts["other_releases"] = other_releases(state.nodes, settings.release)
        facts["cpus"] = node_summary.count_cpus(kinds)
        facts["gpus"] = node_summary.count_gpus(kinds)
        if state.partitions is not None:
            facts["partitions"] = node_summary.summarise_partitions(state.partitions, kinds)
    if state.jobs is not None:
        facts["queue"] = job_summary.summarise_queue(state.jobs)
        facts["users"] = job_summary.summarise_users(state.jobs, state.job_gpus)
        facts["long_running_days"] = long_running_days
        running = job_summary.longest_first(state.jobs)
        described = job_summary.describe_jobs(running[:max_jobs], state.job_gpus)
        long = sum(job.elapsed_seconds > long_running_days * 86400 for job in running)
        for name, length in zip(_JOB_LISTS, (len(running), long)):
            facts[name] = described[:length]
            if length > len(described):
                truncated[name] = length
    if max_jobs is not None:
        for path in _OTHER_LISTS:
            _cut(facts, path, MAX_LISTED)
    return facts


def shrink(facts: Dict[str, object], max_bytes: int) -> None:
    """Halve the largest list until the facts fit. Counts stay whole, and `truncated` says what was cut."""
    # The last two are complete pictures, which lose more by a cut than a ranking does.
    weights = {**dict.fromkeys((*_JOB_LISTS, *_OTHER_LISTS), 20), "nodes.groups": 1, "partitions": 1}
    if _bytes(facts) > max_bytes:
        # Names that do not fold are repeated whole in each partition.
        for partition in _list(facts, "partitions"):
            if isinstance(partition, dict) and len(partition["hostlist"]) > 2000:
                partition["hostlist"] = None
    while _bytes(facts) > max_bytes:
        paths = [path for path in weights if _list(facts, path)]
        if not paths:
            raise InputError(f"The counts alone are over max_kb, which is {max_bytes // 1000}. Raise it.")
        largest = max(paths, key=lambda path: weights[path] * _bytes(_list(facts, path)))
        _cut(facts, largest, len(_list(facts, largest)) // 2)


def _read_queue(slurm: SlurmClient, settings: Settings) -> Tuple[List[Job], Mapping[str, Optional[int]]]:
    jobs = slurm.jobs()
    if "gpu" not in settings.words("GresTypes") or "gres/gpu" in settings.words("AccountingStorageTRES"):
        return jobs, {}
    holding = job_summary.holding_gpus(jobs)
    try:
        return jobs, read_job_gpus(slurm.runner, holding) if holding else {}
    except CommandError as error:
        # 22.05's scontrol crashes on a job's details when it may not read the nodes.
        if "nodes" not in settings.words("PrivateData") or isinstance(error, CommandTimeoutError):
            raise
        return jobs, dict.fromkeys(job.number for job in holding)


def _is_slurm_owner(settings: Settings, uid: int) -> bool:
    return uid == 0 or (settings.get("SlurmUser") or "").endswith(f"({uid})")


def _list(facts: Mapping[str, object], path: str) -> List[object]:
    outer, _, name = path.rpartition(".")
    items = (_mapping(facts, outer) if outer else facts).get(name)
    return items if isinstance(items, list) else []


def _mapping(facts: Mapping[str, object], key: str) -> Dict[str, object]:
    value = facts.get(key)
    return value if isinstance(value, dict) else {}


def _cut(facts: Dict[str, object], path: str, length: int) -> None:
    items = _list(facts, path)
    if len(items) > length:
        _mapping(facts, "truncated").setdefault(path, len(items))
        del items[length:]


def _bytes(value: object) -> int:
    return len(json.dumps(value))
