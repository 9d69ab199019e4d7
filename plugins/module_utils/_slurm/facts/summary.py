"""Builds the facts from the cluster's state."""

from typing import Dict, List, Mapping, Optional, Sequence

from ..._hostlist import expand
from ..health_drains import summarise_health
from ..jobs import WAITING, Job
from ..reservations.booking import Existing, items
from . import job_summary, node_summary
from .explanations import Explainer
from .node_releases import other_releases
from .pending import describe_pending, pending_entries
from .reading import ClusterState
from .size import cap


def summarise(state: ClusterState, long_running_days: float, max_jobs: Optional[int]) -> Dict[str, object]:
    """Build the facts, with at most `max_jobs` jobs in each list. If `max_jobs` is None, no list is truncated."""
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
    kinds = node_summary.kinds_of(state.nodes or ())
    if state.nodes is not None:
        facts["nodes"] = node_summary.summarise_nodes(state.nodes, kinds)
        facts["health_check"] = summarise_health(state.nodes, settings)
        facts["other_releases"] = other_releases(state.nodes, settings.release)
        facts["cpus"] = node_summary.count_cpus(kinds)
        facts["gpus"] = node_summary.count_gpus(kinds)
        if state.partitions is not None:
            facts["partitions"] = node_summary.summarise_partitions(state.partitions, kinds)
    if state.jobs is not None:
        facts.update(_queue(state, Explainer(state, kinds), long_running_days, max_jobs, truncated))
    if state.licenses is not None:
        facts["licenses"] = [dict(one._asdict()) for one in state.licenses]
    if state.reservations is not None:
        facts["reservations"] = _reservations(state.reservations, state.jobs, state.time)
    if state.fair_share is not None:
        facts["fair_share"] = list(state.fair_share)
    if max_jobs is not None:
        cap(facts, max_jobs)
    return facts


def _queue(
    state: ClusterState, explainer: Explainer, days: float, max_jobs: Optional[int], truncated: Dict[str, int]
) -> Dict[str, object]:
    """Count all jobs, but describe only the listed ones, which saves time on a long queue."""
    jobs = state.jobs or []
    waiting = pending_entries(jobs, explainer)
    never = sum(entry.tasks for entry in waiting if entry.why.never_starts)
    facts: Dict[str, object] = {
        "queue": {**job_summary.summarise_queue(jobs), "never_starting": never},
        "users": job_summary.summarise_users(jobs, state.job_gpus),
        "long_running_days": days,
        "pending_jobs": describe_pending(waiting[:max_jobs], state.time),
    }
    started = job_summary.started_jobs(jobs, days)
    for name, listed in started.items():
        facts[name] = job_summary.describe_jobs(listed[:max_jobs], state.job_gpus)
    lengths = {"pending_jobs": len(waiting), **{name: len(listed) for name, listed in started.items()}}
    truncated.update({name: length for name, length in lengths.items() if max_jobs is not None and length > max_jobs})
    return facts


def _reservations(found: Mapping[str, Existing], jobs: Optional[Sequence[Job]], now: int) -> List[Dict[str, object]]:
    """Describe the reservations, the earliest first."""
    running, pending = dict.fromkeys(found, 0), dict.fromkeys(found, 0)
    for job in (job for job in jobs or () if job.reservation):
        counts = pending if job.state in WAITING else running
        for name in counts.keys() & items(job.reservation):
            counts[name] += job.tasks
    return [
        {
            "name": booking.name,
            "active": booking.start <= now < booking.end,
            "start_time": booking.start,
            "end_time": booking.end,
            "hostlist": held,
            "nodes": len(expand(held)),
            **{key: items(getattr(booking, key)) for key in ("users", "groups", "accounts", "licenses", "flags")},
            "running_jobs": None if jobs is None else running[booking.name],
            "pending_jobs": None if jobs is None else pending[booking.name],
        }
        for booking, held, _ in sorted(found.values(), key=lambda one: (one.booking.start, one.booking.name))
    ]
