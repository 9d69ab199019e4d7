"""Chooses the next nodes of a rolling update."""

import math
import re
from typing import Dict, List, NamedTuple, Optional

from ..._errors import InputError
from ..._hostlist import natural_key
from ..drain.reasons import is_drained_by, is_out_of_service
from ..drain.snapshot import Snapshot
from .progress import DONE, DRAINING, FAILED, POSTPONED, Progress

_SHORTEST_LOOP = 4
# Skip these nodes: Slurm could not confirm their health afterwards, or something else may reboot them.
_UNAVAILABLE = {
    "INVALID_REG": "registered with less hardware than configured",
    "POWERED_DOWN": "powered down",
    "POWERING_DOWN": "powering down",
    "POWER_DOWN": "about to power down",
    "POWERING_UP": "powering up",
    "REBOOT_REQUESTED": "a reboot is pending",
    "REBOOT_ISSUED": "rebooting",
    "NOT_RESPONDING": "not responding",
}


class Batch(NamedTuple):
    ready: List[str]  # drained by this update and free of jobs
    drain: List[str]
    resume: List[str]  # the nodes to return to service
    postpone: List[str]  # the nodes in `resume` whose jobs did not end in time
    to_do: List[str]  # every node that this run may still update, in the order it would take them
    stop: Optional[str]  # why the run must stop


def parse_max_nodes(text: str, total: int) -> int:
    """A number of nodes, or a percentage of `total`, which is rounded down but is never less than one node."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(%?)\s*", text)
    if not match or int(match.group(1)) < 1 or (match.group(2) and int(match.group(1)) > 100):
        raise InputError(f'maintenance_max_nodes is "{text[:80]}". Give a number from 1 up, or a share such as 10%.')
    return max(1, total * int(match.group(1)) // 100) if match.group(2) else int(match.group(1))


def loop_lengths(remaining: int) -> List[int]:
    """Return the lengths of the role's batch loops. Their sum is enough even if each batch has only one node.

    Ansible cannot leave a loop early, and a pass with nothing to do still costs a task on every host. So the loops
    start short and grow, and the role enters no loop after the work has ended.
    """
    lengths: List[int] = []
    while sum(lengths) < remaining:
        lengths.append(min(max(_SHORTEST_LOOP, sum(lengths) // 2), remaining - sum(lengths)))
    return lengths


def left_alone(progress: Progress, now: Snapshot) -> Dict[str, str]:
    """Return the nodes that this run must skip, each with the reason."""
    settled = set(progress.in_this_run(FAILED, POSTPONED))
    unfinished = (name for name in progress.run.nodes if progress.entry(name).stage != DONE and name not in settled)
    reasons = {name: _why_left_alone(name, progress.owner, now) for name in unfinished}
    return {name: reason for name, reason in reasons.items() if reason}


def next_batch(progress: Progress, now: Snapshot, clock: int) -> Batch:
    run = progress.run
    failed = progress.in_this_run(FAILED)
    ours = {name for name, node in now.nodes.items() if is_drained_by(node, progress.owner)}
    excluded = {*failed, *progress.in_this_run(POSTPONED), *left_alone(progress, now)}
    to_do = [name for name in run.nodes if name not in excluded and progress.entry(name).stage != DONE]
    to_do.sort(key=lambda name: (name not in ours, _seconds_until_free(now, name), natural_key(name)))

    untouched = {name for name in ours if progress.entry(name).stage in (DRAINING, POSTPONED)}
    # A run that was killed between two commands can leave finished nodes drained.
    resume = [name for name in ours if progress.entry(name).stage == DONE]
    if len(failed) > run.max_failures:
        stop = f"more nodes failed than maintenance_max_failures allows ({run.max_failures})"
        return Batch([], [], sorted([*resume, *untouched]), [], to_do, stop)

    overdue = {name for name in untouched if clock - progress.entry(name).time >= run.wait_timeout}
    postpone = [name for name in to_do if name in overdue and now.is_busy(name)]
    to_do = [name for name in to_do if name not in postpone]
    # An earlier run may have drained nodes that this run's --limit excludes.
    resume += untouched.difference(to_do)
    room = run.max_nodes - len(ours.union(failed).difference(resume))
    taken = [name for name in to_do if name in ours]
    drain = [name for name in to_do if name not in ours][: max(0, room)]
    ready = [name for name in taken if not now.is_busy(name)][: run.max_nodes]
    stuck = to_do and not taken and not drain
    blocked = f"nodes that are still drained from this update fill maintenance_max_nodes ({run.max_nodes})"
    return Batch(ready, drain, sorted(resume), postpone, to_do, blocked if stuck else None)


def _why_left_alone(name: str, owner: str, now: Snapshot) -> Optional[str]:
    node = now.nodes.get(name)
    if node is None:
        return "not a node in Slurm"
    if is_drained_by(node, owner):
        return None
    if is_out_of_service(node):
        return f"{node.condition} ({node.reason})"
    return next((words for flag, words in _UNAVAILABLE.items() if flag in node.flags), None)


def _seconds_until_free(now: Snapshot, name: str) -> float:
    """Return the longest wait that the jobs' time limits allow. An idle node sorts first."""
    if not now.is_busy(name):
        return -1
    jobs = now.jobs.get(name, ())
    left = [math.inf if job.limit_seconds is None else job.limit_seconds - job.elapsed_seconds for job in jobs]
    return max([0, *left])
