"""Drains the nodes of retired hosts and waits for their jobs. No job is ended."""

import os
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..client import SlurmClient
from ..conf.slurm_conf import SlurmConf, read_slurm_conf
from ..drain import changes
from ..drain.apply import apply
from ..drain.reasons import has_foreign_reason
from ..drain.snapshot import Snapshot, read_snapshot, read_until
from ..host.files import read_text
from ..host.observed import RetiredNode
from ..host.options import HostOptions

_REASON = "retired"
_MAX_LISTED = 20


class Drained(NamedTuple):
    newly: List[str]
    can_go: List[str]  # the nodes that this run can remove
    warnings: List[str]


def survey_nodes(primary: HostOptions, names: Sequence[str]) -> Dict[str, RetiredNode]:
    """Return the state of each named node that the cluster still has."""
    conf, slurm = _conf_in_place(primary), _client(primary)
    if not conf or not slurm.runner.find("scontrol"):
        return {}
    now = read_snapshot(slurm) if any(slurm.controllers_up()) else None
    dynamic = [name for name in names if now and name in now.nodes and _is_dynamic(now, name)]
    if dynamic:
        raise RefusedError(
            f"Nothing was changed. {changes.short_hostlist(dynamic)} is a dynamic node, so a change of slurm.conf "
            "cannot remove it. Drain it, wait until it has no jobs, and remove it with `scontrol delete NodeName=NAME`."
        )
    return {
        name: _state(now, name, [key for key, partition in conf.partitions.items() if name in partition.nodes])
        for name in names
        if name in conf.nodes or (now and name in now.nodes)
    }


def drain(primary: HostOptions, names: Sequence[str], seconds: int, check_mode: bool) -> Drained:
    slurm, last_change = _client(primary), _last_change(primary)
    if check_mode and not any(slurm.controllers_up()):
        return Drained(list(names), [], [])
    now = read_snapshot(slurm)
    known = [name for name in names if name in now.nodes]
    wanted = changes.request(known, "drained", _REASON, force=False)
    planned = changes.plan(now, wanted)
    if not check_mode:
        apply(slurm, planned, wanted, 0)
        now = read_until(slurm, lambda reading: not reading.busy_among(known), seconds)
    busy = now.busy_among(known)
    warnings = [_busy_warning(now, busy, seconds, check_mode)] if busy else []
    can_go = [] if check_mode else [name for name in names if _state(now, name, []).can_go]
    if can_go and _last_change(primary) != last_change:
        # This run's inventory may be out of date, and would then undo the other run's change.
        message = (
            f"{changes.short_hostlist(can_go)} has no more jobs, but another run has changed the cluster meanwhile."
        )
        return Drained(planned.names, [], [*warnings, f"{message} Run site.yml again to remove the node."])
    return Drained(planned.names, can_go, warnings)


def _state(now: Optional[Snapshot], name: str, partitions: Sequence[str]) -> RetiredNode:
    if not now or name not in now.nodes:
        return RetiredNode(not now, bool(now), partitions)
    node = now.nodes[name]
    return RetiredNode(now.is_busy(name), "DRAIN" in node.flags or has_foreign_reason(node), partitions)


def _is_dynamic(now: Snapshot, name: str) -> bool:
    return "DYNAMIC_NORM" in now.nodes[name].flags


def _busy_warning(now: Snapshot, busy: Sequence[str], seconds: int, check_mode: bool) -> str:
    jobs = list({job.id: job for name in busy for job in now.jobs.get(name, ())}.values())
    named = [f"{job.id} ({job.user}, {job.time_used} of {job.time_limit})" for job in jobs[:_MAX_LISTED]]
    if len(jobs) > _MAX_LISTED:
        named.append(f"{len(jobs) - _MAX_LISTED:,} more")
    what = f"the {'jobs' if len(jobs) > 1 else 'job'} {', '.join(named)}" if jobs else "a job that is ending"
    nodes, limit = changes.short_hostlist(busy), f"{seconds} seconds (slurm_retire_timeout)"
    if check_mode:
        return f"{nodes} has {what}. A run would wait up to {limit}, and retire it only once it has no jobs."
    return (
        f"{nodes} is not retired yet: after {limit} it still has {what}. It stays in the cluster, drained, and the "
        "jobs continue. Run site.yml again after the jobs have ended."
    )


def _client(primary: HostOptions) -> SlurmClient:
    return SlurmClient(primary.runner()).using(os.path.join(primary.config_dir, "slurm.conf"))


def _conf_in_place(primary: HostOptions) -> Optional[SlurmConf]:
    path = os.path.join(primary.config_dir, "slurm.conf")
    text = read_text(path)
    try:
        return read_slurm_conf(path, text) if text else None
    except InputError:
        # Replacing a broken file must stay possible. The guards still protect the jobs.
        return None


def _last_change(primary: HostOptions) -> int:
    """The folder's modification time changes whenever a run creates its lock file there."""
    return os.stat(primary.config_dir).st_mtime_ns
