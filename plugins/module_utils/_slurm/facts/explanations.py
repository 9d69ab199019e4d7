"""Why one job waits, from Slurm's reason and the state of the cluster."""

import collections
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..._hostlist import expand, fold
from ..jobs import Job, seconds_in
from ..licenses import license_counts
from ..nodes import PROBLEMS
from .limits import Demand, Limit, explain, find_limit
from .node_summary import AlikeNodes
from .reading import ClusterState
from .reasons import LimitReason, Reason, understand
from .request import Capacity, Request, beyond, request_of, tres_of

_OF_A_PARTITION = re.compile("Partition|Job's|uid |AccountNotAllowed|QOS|Max")


class Explanation(NamedTuple):
    text: str
    never_starts: bool = False  # until somebody changes the job or the cluster
    limit: Optional[Limit] = None


class Explainer:
    def __init__(self, state: ClusterState, kinds: Sequence[AlikeNodes]) -> None:
        self._state = state
        self._partitions = {partition.name: partition for partition in state.partitions or ()}
        self._out = {name for kind in kinds if kind.example.condition in PROBLEMS for name in kind.names}
        self._capacities: Dict[str, Capacity] = {}
        for name, partition in self._partitions.items():
            members = [(kind.example, len(kind.names)) for kind in kinds if name in kind.example.partitions]
            # Slurm does not show future nodes, nor 22.05 cloud nodes that are off.
            if members and sum(count for _, count in members) == partition.node_count:
                self._capacities[name] = Capacity(name, members)
        running = (job.id.partition("_")[0] for job in state.jobs or () if job.state == "RUNNING")
        self._running_tasks = collections.Counter(running)
        self._too_large: Dict[Tuple[Request, str], str] = {}
        self._known: Dict[Tuple[object, ...], Explanation] = {}
        self._details: Dict[str, Callable[[Job, Reason], Optional[Explanation]]] = {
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
        size = request_of(job), job.partition
        if size not in self._too_large:
            # Slurm may say that such a job waits for nodes that are down, or for its turn.
            causes = [name in self._capacities and beyond(size[0], self._capacities[name]) for name in _names(job)]
            self._too_large[size] = " ".join(map(str, causes)) if all(causes) else ""
        if self._too_large[size]:
            return Explanation(self._too_large[size], True)
        why = self._from_reason(job, reason)
        # Slurm's reason is that of one partition, and another may take the job.
        return why._replace(never_starts=False) if "," in job.partition and _OF_A_PARTITION.match(job.reason) else why

    def _from_reason(self, job: Job, reason: Reason) -> Explanation:
        if reason.limit:
            key = job.reason, job.user, job.account, job.partition, job.qos, job.tres, job.time_limit, job.licenses
            if key not in self._known:
                self._known[key] = self._limit(job, reason, reason.limit)
            return self._known[key]
        detail = self._details.get(job.reason.partition(",")[0])
        return (detail and detail(job, reason)) or Explanation(reason.meaning, reason.never_starts)

    def _limit(self, job: Job, reason: Reason, kind: LimitReason) -> Explanation:
        counters, partitions = self._state.counters, _names(job)
        if kind.of_qos:
            # A partition's QOS comes before the job's own.
            names = [*(self._partitions[name].qos for name in partitions if name in self._partitions), job.qos]
            records = [one for name in names if name for one in counters.of_qos(name, kind.per, job.account, job.user)]
        else:
            records = list(counters.of_association(job.account, job.user, partitions[0]))
            # An account's Max limits are only defaults for its users.
            records = records if kind.bound == "Grp" else [one for one in records if one.kind == "user"]
        limit = find_limit(kind, records, Demand(tres_of(job), _minutes(job.time_limit)))
        if limit is None:
            return Explanation(reason.meaning, reason.never_starts)
        lasting = (limit.used or 0) if kind.is_budget and self._usage_stays() else 0
        never = kind.is_of_one_job or lasting + (limit.requested or 1) > limit.value
        return Explanation(explain(kind, limit), never, limit)

    def _usage_stays(self) -> bool:
        settings = self._state.settings
        decays = (settings.get("PriorityDecayHalfLife") or "").strip("0:-")
        return not decays and not settings.words("PriorityUsageResetPeriod")

    def _dependency(self, job: Job, reason: Reason) -> Explanation:
        return Explanation(f"{reason.meaning[:-1]}: {job.dependency or 'see scontrol'}.", reason.never_starts)

    def _reservation(self, job: Job, reason: Reason) -> Optional[Explanation]:
        return Explanation(f"The reservation {job.reservation} has not begun, or is full.") if job.reservation else None

    def _nodes(self, job: Job, reason: Reason) -> Optional[Explanation]:
        # For a drained node, Slurm may say that it is reserved.
        out = self._out.intersection(expand(job.required_nodes))
        return Explanation(f"Nodes that it names are out of service: {fold(out)}.") if out else None

    def _array(self, job: Job, reason: Reason) -> Optional[Explanation]:
        array, most = job.id.partition("_")[0], job.id.partition("%")[2].rstrip("]")
        if not most:
            return None
        limit = Limit("ArrayTaskThrottle", "array", array, None, int(most), self._running_tasks[array], 1)
        return Explanation(f"Its array allows itself {most} at once, and runs {limit.used}.", False, limit)

    def _license(self, job: Job, reason: Reason) -> Optional[Explanation]:
        known = {one.name: one for one in self._state.licenses or ()}
        for name, count in license_counts(job.licenses.replace("|", ",")):
            one = known.get(name)
            if one and count > one.total - one.used - one.reserved:
                limit = Limit("Licenses", "license", name, None, one.total, one.used, count)
                reserved = f", {one.reserved:,} reserved" * bool(one.reserved)
                text = f"It asks for {count:,} of the licence {name}, with {one.used:,} of {one.total:,} in use"
                return Explanation(f"{text}{reserved}.", count > one.total and "|" not in job.licenses, limit)
        return None

    def _partition_time(self, job: Job, reason: Reason) -> Optional[Explanation]:
        partition = self._partitions.get(job.partition)
        most = _minutes(partition.max_time) if partition else None
        if most is None:
            return None
        limit = Limit("MaxTime", "partition", job.partition, None, most, None, _minutes(job.time_limit))
        return Explanation(explain(LimitReason(False, "Max", "Wall", "", "Job"), limit), True, limit)

    def _partition_nodes(self, job: Job, reason: Reason) -> Optional[Explanation]:
        partition, nodes = self._partitions.get(job.partition), job.size.nodes
        if partition and nodes < partition.min_nodes:
            bound, value = "Min", partition.min_nodes
        elif partition and partition.max_nodes is not None and nodes > partition.max_nodes:
            bound, value = "Max", partition.max_nodes
        else:
            return None
        limit = Limit(f"{bound}Nodes", "partition", job.partition, "node", value, None, nodes)
        return Explanation(explain(LimitReason(False, bound, "Node", "", "Job"), limit), True, limit)


def _names(job: Job) -> List[str]:
    return job.partition.split(",")


def _minutes(duration: str) -> Optional[int]:
    seconds = seconds_in(duration)
    return None if seconds is None else seconds // 60
