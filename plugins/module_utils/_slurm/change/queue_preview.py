"""Shows how new weights, shares or priorities would reorder the pending jobs."""

import contextlib
import statistics
from typing import Dict, List, Mapping, Sequence

from ..job_requests import JobRequest
from ..trial.area import NoRehearsalError
from .compare import changed_keys
from .difference import Change
from .prediction import Prediction, side_after
from .primary import Primary

_ROWS = 20
_USERS = 3
_PARTITION_KEYS = ("priority", "priorityjobfactor")


def may_reorder(change: Change) -> bool:
    old, new = (change.olds[0] or change.new).conf, change.new.conf
    return (
        change.accounts.reorders_queue
        or any(key.startswith(("priority", "fairshare")) for key in changed_keys(old.settings, new.settings))
        or any(
            partition.keys.get(key) != new.partitions[name].keys.get(key)
            for name, partition in old.partitions.items()
            for key in _PARTITION_KEYS
            if name in new.partitions
        )
    )


def preview_queue(primary: Primary, change: Change, prediction: Prediction, jobs: Sequence[JobRequest]) -> List[str]:
    """Return the lines of the summary for these pending jobs."""
    side, priorities = side_after(primary, change, prediction), None
    side = side._replace(accounts=side.accounts or prediction.accounts.outdated)
    lacks_accounts = change.new.conf.has_slurmdbd and not side.accounts
    if not (lacks_accounts or (change.accounts.reorders_queue and not prediction.accounts.after)):
        with contextlib.suppress(NoRehearsalError):
            priorities = primary.priorities_on(side)
    if priorities is None:
        return [f"The new order of the queue is unknown, since {prediction.accounts.skipped or 'no rehearsal ran'}."]
    # A job with the priority 0 is held, and has no place in the queue.
    queued = [job for job in jobs if int(job.priority) and priorities.get(job.number)]
    return describe_orders(queued, priorities) if queued else []


def describe_orders(jobs: Sequence[JobRequest], priorities: Mapping[str, int]) -> List[str]:
    """Each job has its present priority, and `priorities` has its new one."""
    before = _in_order(jobs)
    after = _in_order([job._replace(priority=str(priorities[job.number])) for job in jobs])
    cells = [[f"{job.id} ({job.user}, priority {job.priority})" for job in order[:_ROWS]] for order in (before, after)]
    width = max(map(len, cells[0]))
    scope = f"The first {_ROWS} of {len(jobs):,}" if len(jobs) > _ROWS else "The"
    return [
        f"{scope} pending jobs, by priority:",
        f"      {'Before':{width}}  After",
        *(f"  {place:2}  {old:{width}}  {new}" for place, (old, new) in enumerate(zip(*cells), 1)),
        _largest_moves(before, after),
    ]


def _in_order(jobs: Sequence[JobRequest]) -> List[JobRequest]:
    return sorted(jobs, key=lambda job: (-int(job.priority), int(job.submission), int(job.number)))


def _largest_moves(before: Sequence[JobRequest], after: Sequence[JobRequest]) -> str:
    places = {job.number: place for place, job in enumerate(before)}
    gains: Dict[str, List[int]] = {}
    for place, job in enumerate(after):
        gains.setdefault(job.user, []).append(places[job.number] - place)
    if not any(map(any, gains.values())):
        return "No job changes its place."
    means = {user: statistics.mean(own) for user, own in gains.items()}
    users = sorted(filter(means.__getitem__, means), key=lambda user: (-abs(means[user]), user))[:_USERS]
    moves = [f"{user} {'up' if means[user] > 0 else 'down'} {abs(means[user]):,.1f}" for user in users]
    return f"Places moved by a user's jobs, on average: {', '.join(moves)}." if moves else "No user gains on average."
