"""Finds running jobs that a change exposes to preemption. A rehearsal schedules nothing, so it misses them."""

from typing import List, Set

from ..._hostlist import expand
from ..situation import JobState, Situation
from .compare import Parsed
from .losses import NONE_AT_RISK, in_words

# A job with one of these reasons starts as soon as its nodes are free.
_WAITING_FOR_NODES = ("Resources", "Priority", "None")


def preemption_refusals(situation: Situation, old: Parsed, new: Parsed) -> List[str]:
    waiting = {
        (partition, job.required_nodes)
        for job in situation.jobs.values()
        if job.state == "PENDING" and job.reason in _WAITING_FOR_NODES
        for partition in job.partition.split(",")
    }
    running = [job for job in situation.jobs.values() if job.is_running]
    refusals = []
    for partition in sorted({name for name, _ in waiting}):
        wanted = {nodes for name, nodes in waiting if name == partition}
        before, after = (_preemptible_jobs(partition, wanted, running, side) for side in (old, new))
        if after - before:
            jobs = in_words(NONE_AT_RISK._replace(jobs={job.number: job for job in after - before}))
            refusals.append(
                f"The change lets the jobs that wait in the partition {partition} preempt {jobs}, perhaps at once. "
                "Hold the waiting jobs, or let the running ones finish."
            )
    return refusals


def _preemptible_jobs(name: str, required_nodes: Set[str], running: List[JobState], side: Parsed) -> Set[JobState]:
    """Return the jobs that a job in this partition may cancel or requeue. QOS preemption is set in the database."""
    settings, partitions = side.conf.settings, side.conf.partitions
    if name not in partitions or not settings.get("preempttype", "").lower().endswith("partition_prio"):
        return set()

    def tier(partition: str) -> int:
        keys = partitions[partition].keys
        text = keys.get("prioritytier") or keys.get("priority") or ""
        return int(text) if text.isdecimal() else 1

    def ends_jobs(partition: str) -> bool:
        mode = partitions[partition].keys.get("preemptmode") or settings.get("preemptmode", "")
        return not {"cancel", "requeue"}.isdisjoint(mode.lower().split(","))

    if partitions[name].keys.get("state", "UP").upper() in ("DOWN", "INACTIVE"):
        return set()
    lower = {other for other in partitions if tier(other) < tier(name) and ends_jobs(other)}
    nodes = set(partitions[name].nodes)
    if all(required_nodes):
        nodes &= {node for hostlist in required_nodes for node in expand(hostlist)}
    return {job for job in running if job.partition in lower and not nodes.isdisjoint(expand(job.nodes))}
