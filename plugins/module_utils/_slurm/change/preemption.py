"""Finds running jobs that a change exposes to preemption. That may happen long after the rehearsal has ended."""

from typing import List, Mapping, NamedTuple, Sequence, Set

from ..._hostlist import expand
from ..conf.slurm_conf import SlurmConf
from ..job_requests import JobRequest
from ..situation import JobState, Situation
from .difference import Change
from .losses import named_jobs
from .plan import QosPreemption

# A job with one of these reasons starts as soon as its nodes are free.
_WAITING_FOR_NODES = ("Resources", "Priority", "None")


class _Rules(NamedTuple):
    conf: SlurmConf
    qos: Mapping[str, QosPreemption]

    def ends(self, partition: str, qos: str, victim_partition: str, victim_qos: str) -> bool:
        """Return whether a job in this partition and QOS may cancel or requeue the victim."""
        kind, mode = (self.conf.settings.get(key, "").lower() for key in ("preempttype", "preemptmode"))
        partitions, unset = self.conf.partitions, QosPreemption()
        if partition not in partitions or victim_partition not in partitions:
            return False
        if kind.endswith("partition_prio"):
            may_preempt = self._tier(victim_partition) < self._tier(partition)
            mode = partitions[victim_partition].keys.get("preemptmode", "").lower() or mode
        else:
            may_preempt = kind.endswith("qos") and victim_qos in self.qos.get(qos, unset).victims
            mode = self.qos.get(victim_qos, unset).mode or mode
        is_open = partitions[partition].keys.get("state", "UP").upper() not in ("DOWN", "INACTIVE")
        return may_preempt and is_open and not {"cancel", "requeue"}.isdisjoint(mode.split(","))

    def _tier(self, partition: str) -> int:
        keys = self.conf.partitions[partition].keys
        text = keys.get("prioritytier") or keys.get("priority") or ""
        return int(text) if text.isdecimal() else 1


def changes_preemption(change: Change) -> bool:
    """Whether the rules of preemption by QOS change. Those by partition need only what the rehearsal has read."""
    old, new = (change.olds[0] or change.new).conf, change.new.conf
    is_by_qos = new.settings.get("preempttype", "").lower().endswith("qos")
    before, after = change.accounts.preemption
    return is_by_qos and (before != after or (old.settings, old.partitions) != (new.settings, new.partitions))


def preemption_refusals(situation: Situation, change: Change, requests: Sequence[JobRequest]) -> List[str]:
    qos_of = {job.number: job.qos.lower() for job in requests}
    waiting = {
        (partition, qos, job.required_nodes)
        for job in situation.jobs.values()
        if job.state == "PENDING" and job.reason in _WAITING_FOR_NODES
        for partition in job.partition.split(",")
        for qos in qos_of.get(job.number, "").split(",")
    }
    running = [job for job in situation.jobs.values() if job.is_running]
    sides = [
        _Rules(parsed.conf, qos)
        for parsed, qos in zip((change.olds[0] or change.new, change.new), change.accounts.preemption)
    ]

    def victims(rules: _Rules, partition: str, qos: str) -> Set[JobState]:
        kinds = {(job.partition, qos_of.get(job.number, "")) for job in running}
        ended = {kind for kind in kinds if rules.ends(partition, qos, *kind)}
        required = {nodes for *own, nodes in waiting if own == [partition, qos]}
        nodes = set(rules.conf.partitions[partition].nodes) if ended else set()
        if all(required):
            nodes &= {node for hostlist in required for node in expand(hostlist)}
        exposed = (job for job in running if (job.partition, qos_of.get(job.number, "")) in ended)
        return {job for job in exposed if not nodes.isdisjoint(expand(job.nodes))}

    refusals = []
    for partition, qos in sorted({key[:2] for key in waiting}) if change.new.conf.settings.get("preempttype") else ():
        before, after = (victims(rules, partition, qos) for rules in sides)
        if after - before:
            with_qos = f" with the QOS {qos}" if changes_preemption(change) else ""
            refusals.append(
                f"The change lets the jobs that wait in the partition {partition}{with_qos} preempt "
                f"{named_jobs(after - before)}, perhaps at once. Hold the waiting jobs, or let the running ones finish."
            )
    return list(dict.fromkeys(refusals))
