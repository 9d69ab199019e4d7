"""Explains why a job is pending, from Slurm's reason and the state of the cluster."""

import collections
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..._hostlist import expand, fold
from ..jobs import Job, seconds_in
from ..licenses import license_counts
from ..nodes import PROBLEMS
from .limits import JobDemand, Limit, explain, find_limit
from .node_summary import NodeKind
from .reading import ClusterState
from .reasons import LimitReason, PendingReason, understand
from .request import JobRequest, PartitionCapacity, request_of, tres_of, why_too_large

_PARTITION_SPECIFIC_REASON = re.compile("Partition|Job's|uid |AccountNotAllowed|QOS|Max")


class Explanation(NamedTuple):
    text: str
    never_starts: bool = False  # until somebody changes the job or the cluster
    limit: Optional[Limit] = None


class Explainer:
    def __init__(self, state: ClusterState, kinds: Sequence[NodeKind]) -> None:
        self._state = state
        self._partitions = {partition.name: partition for partition in state.partitions or ()}
        self._out_of_service = {name for kind in kinds if kind.example.condition in PROBLEMS for name in kind.names}
        self._capacities: Dict[str, PartitionCapacity] = {}
        for name, partition in self._partitions.items():
            members = [(kind.example, len(kind.names)) for kind in kinds if name in kind.example.partitions]
            # Slurm does not show FUTURE nodes, and 22.05 does not show powered-down cloud nodes.
            if members and sum(count for _, count in members) == partition.node_count:
                self._capacities[name] = PartitionCapacity(name, members)
        running = (job.id.partition("_")[0] for job in state.jobs or () if job.state == "RUNNING")
        self._running_tasks = collections.Counter(running)
        self._too_large: Dict[Tuple[JobRequest, str], str] = {}
        self._limit_explanations: Dict[Tuple[object, ...], Explanation] = {}
        self._details: Dict[str, Callable[[Job, PendingReason], Optional[Explanation]]] = {
            "Dependency": self._dependency,
            "DependencyNeverSatisfied": self._dependency,
            "JobArrayTaskLimit": self._array,
            "Licenses": self._license,
            "PartitionNodeLimit": self._partition_nodes,
            "PartitionTimeLimit": self._partition_time,
            "ReqNodeNotAvail": self._nodes,
            "Reservation": self._reservation,
        }

    def explain(self, job: Job) -> Explanation:
        reason = understand(job.reason)
        request = request_of(job)
        key = request, job.partition
        if key not in self._too_large:
            # Slurm's reason for a job that is too large may be Priority, or that nodes are down.
            causes = [
                why_too_large(request, self._capacities[name]) if name in self._capacities else ""
                for name in _partition_names(job)
            ]
            self._too_large[key] = " ".join(causes) if all(causes) else ""
        if self._too_large[key]:
            return Explanation(self._too_large[key], never_starts=True)
        explanation = self._from_reason(job, reason)
        if "," in job.partition and _PARTITION_SPECIFIC_REASON.match(job.reason):
            # Slurm's reason applies to one partition, and the job may still start in another.
            return explanation._replace(never_starts=False)
        return explanation

    def _from_reason(self, job: Job, reason: PendingReason) -> Explanation:
        if reason.limit:
            key = job.reason, job.user, job.account, job.partition, job.qos, job.tres, job.time_limit, job.licenses
            if key not in self._limit_explanations:
                self._limit_explanations[key] = self._limit(job, reason, reason.limit)
            return self._limit_explanations[key]
        detail = self._details.get(job.reason.partition(",")[0])
        return (detail and detail(job, reason)) or Explanation(reason.meaning, reason.never_starts)

    def _limit(self, job: Job, reason: PendingReason, kind: LimitReason) -> Explanation:
        counters, partitions = self._state.counters, _partition_names(job)
        if kind.of_qos:
            # A partition's QOS takes precedence over the job's QOS.
            names = [*(self._partitions[name].qos for name in partitions if name in self._partitions), job.qos]
            records = [one for name in names if name for one in counters.of_qos(name, kind.per, job.account, job.user)]
        else:
            records = list(counters.of_association(job.account, job.user, partitions[0]))
            # An account's Max limits are only defaults for its users.
            records = records if kind.bound == "Grp" else [one for one in records if one.kind == "user"]
        limit = find_limit(kind, records, JobDemand(tres_of(job), _minutes(job.time_limit)))
        if limit is None:
            return Explanation(reason.meaning, reason.never_starts)
        permanent_usage = (limit.used or 0) if kind.is_budget and self._usage_is_permanent() else 0
        never_starts = kind.is_per_job or permanent_usage + (limit.requested or 1) > limit.value
        return Explanation(explain(kind, limit), never_starts, limit)

    def _usage_is_permanent(self) -> bool:
        settings = self._state.settings
        decays = (settings.get("PriorityDecayHalfLife") or "").strip("0:-")
        return not decays and not settings.words("PriorityUsageResetPeriod")

    def _dependency(self, job: Job, reason: PendingReason) -> Explanation:
        return Explanation(f"{reason.meaning[:-1]}: {job.dependency or 'see scontrol'}.", reason.never_starts)

    def _reservation(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        return Explanation(f"The reservation {job.reservation} has not begun, or is full.") if job.reservation else None

    def _nodes(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        # For a drained node, Slurm may say that it is reserved.
        unavailable = self._out_of_service.intersection(expand(job.required_nodes))
        return Explanation(f"Required nodes are out of service: {fold(unavailable)}.") if unavailable else None

    def _array(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        array, throttle = job.id.partition("_")[0], job.id.partition("%")[2].rstrip("]")
        if not throttle:
            return None
        limit = Limit("ArrayTaskThrottle", "array", array, None, int(throttle), self._running_tasks[array], 1)
        return Explanation(f"The job array is limited to {throttle} at once, and runs {limit.used}.", False, limit)

    def _license(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        known = {one.name: one for one in self._state.licenses or ()}
        for name, count in license_counts(job.licenses.replace("|", ",")):
            pool = known.get(name)
            if pool and count > pool.total - pool.used - pool.reserved:
                limit = Limit("Licenses", "license", name, None, pool.total, pool.used, count)
                reserved = f", {pool.reserved:,} reserved" if pool.reserved else ""
                text = f"The job requests {count:,} of the licence {name}, with {pool.used:,} of {pool.total:,} in use"
                return Explanation(f"{text}{reserved}.", count > pool.total and "|" not in job.licenses, limit)
        return None

    def _partition_time(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        partition = self._partitions.get(job.partition)
        max_minutes = _minutes(partition.max_time) if partition else None
        if max_minutes is None:
            return None
        limit = Limit("MaxTime", "partition", job.partition, None, max_minutes, None, _minutes(job.time_limit))
        return Explanation(explain(LimitReason(False, "Max", "Wall", "", "Job"), limit), True, limit)

    def _partition_nodes(self, job: Job, reason: PendingReason) -> Optional[Explanation]:
        partition, nodes = self._partitions.get(job.partition), job.size.nodes
        if partition and nodes < partition.min_nodes:
            bound, value = "Min", partition.min_nodes
        elif partition and partition.max_nodes is not None and nodes > partition.max_nodes:
            bound, value = "Max", partition.max_nodes
        else:
            return None
        limit = Limit(f"{bound}Nodes", "partition", job.partition, "node", value, None, nodes)
        return Explanation(explain(LimitReason(False, bound, "Node", "", "Job"), limit), True, limit)


def _partition_names(job: Job) -> List[str]:
    return job.partition.split(",")


def _minutes(duration: str) -> Optional[int]:
    seconds = seconds_in(duration)
    return None if seconds is None else seconds // 60
