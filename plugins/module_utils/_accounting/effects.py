"""Describes the planned changes of the database for the rehearsal, with the harm that a rehearsal cannot see."""

import time
from typing import Dict, Iterator, List, Mapping, Sequence

from .._slurm.accounts.changes import AccountChange
from .._slurm.accounts.commands import as_one_update
from .._slurm.accounts.database import Database
from .._slurm.accounts.fields import TEXTS, ascii_lower, words
from .._slurm.budget.apply import budget_commands
from .._slurm.budget.config import BudgetConfig
from .._slurm.budget.guards import kills_jobs
from .._slurm.budget.limits import BudgetChange
from .._slurm.change.losses import named_jobs
from .._slurm.change.plan import AccountChanges, QosPreemption
from .._slurm.client import SlurmClient
from .._slurm.counters import read_assoc_mgr
from .._slurm.host.managed_file import checksum
from .._slurm.job_requests import JobRequest
from .._slurm.reservations.booking import items
from .._slurm.reservations.cluster import read_existing
from .judge import Verdict
from .limits_on_jobs import Limit, Policy
from .observe import ObservedState, has_controller
from .wanted import WantedState

_ORDERING = {"fairshare", "priority", "parent"}


def planned_changes(
    slurm: SlurmClient, seen: ObservedState, wanted: WantedState, verdict: Verdict, released: Sequence[str]
) -> AccountChanges:
    """`released` names the reservations that the run changes or deletes anyway."""
    before, plan = seen.database, verdict.accounts
    if not (seen.before and before and plan and before.cluster in before.clusters):
        return AccountChanges()
    changes = [change for change in plan.changes if change.action != "modify" or change.after.keys() - TEXTS]
    update = as_one_update(changes, before, {**wanted.declared.spellings, **before.spellings})
    # A new account has no jobs for its budget to hold.
    limits = [change for budget in verdict.budgets for change in budget.changes if change.account in before.accounts]
    # A grant moves the waiting jobs into its QOS, and needs `safe`, so it cannot harm a job either.
    limits = [change for change in limits if not change.is_grant]
    budgets = [
        command
        for change in limits
        if change.old_limits != change.limits
        for command in budget_commands(before, change)
    ]
    tightens = any(change.action != "add" and change.kind not in ("user", "coordinator") for change in changes)
    found = AccountChanges(
        [*update, *budgets],
        checksum(repr(update)) if update else "",
        affects_jobs=tightens or any(map(_is_lowered, limits)),
        reorders_queue=any(change.action == "modify" and change.after.keys() & _ORDERING for change in changes),
        preemption=(_preemption(before), _preemption(plan.after)),
    )
    slurm = slurm.using(seen.planned.path)
    if not (tightens or _enforcement(seen.before.config) != _enforcement(seen.after.config)) or not has_controller(
        slurm
    ):
        return found
    old, new, jobs = Policy(seen.before.config, before), Policy(seen.after.config, plan.after), slurm.job_requests()
    running = [job for job in jobs if job.state in ("RUNNING", "SUSPENDED")] if kills_jobs(seen.after.config) else []
    purged = _purged_reservations(slurm, changes, plan.after, released) if seen.after.config.enforce else []
    return found._replace(
        refusals=list(_ended_jobs(slurm, old, new, running)) if running else [],
        refusals_without_rehearsal=[*_blocked_jobs(old, new, jobs), *purged],
    )


def _is_lowered(change: BudgetChange) -> bool:
    old = change.old_limits
    return any(limit is not None and limit < (old.get(key) or limit + 1) for key, limit in change.limits.items())


def _enforcement(config: BudgetConfig) -> object:
    return set(config.enforce), {(partition.name, partition.qos) for partition in config.partitions if partition.qos}


def _preemption(database: Database) -> Mapping[str, QosPreemption]:
    return {
        name: QosPreemption(words(values.get("preempt", "")), values.get("preempt_mode", ""))
        for name, values in database.qos.items()
        if values.keys() & {"preempt", "preempt_mode"}
    }


def _ended_jobs(slurm: SlurmClient, old: Policy, new: Policy, running: Sequence[JobRequest]) -> Iterator[str]:
    counters, now = read_assoc_mgr(slurm.runner, "assoc,qos"), time.time()
    by_limit: Dict[Limit, List[JobRequest]] = {}
    for job in running:
        earlier = {limit[:-1]: limit.value for limit in old.ending_limits(job, counters, now)}
        for limit in new.ending_limits(job, counters, now):
            if limit.value < earlier.get(limit[:-1], limit.value + 1):
                by_limit.setdefault(limit, []).append(job)
    for limit, jobs in by_limit.items():
        yield (
            f"{limit} would end {named_jobs(jobs)} before the time limit. Wait for those jobs, or add safe to "
            "AccountingStorageEnforce."
        )


def _blocked_jobs(old: Policy, new: Policy, jobs: Sequence[JobRequest]) -> Iterator[str]:
    by_kind: Dict[object, List[JobRequest]] = {}
    for job in jobs:
        if job.is_pending:
            by_kind.setdefault(job.kind, []).append(job)
    by_obstacle: Dict[str, List[JobRequest]] = {}
    for alike in by_kind.values():
        obstacle = new.obstacle(alike[0])
        if obstacle and not old.obstacle(alike[0]):
            by_obstacle.setdefault(obstacle, []).extend(alike)
    return (f"After the change, {named_jobs(own)} could never start: {cause}." for cause, own in by_obstacle.items())


def _purged_reservations(
    slurm: SlurmClient, changes: Sequence[AccountChange], after: Database, released: Sequence[str]
) -> List[str]:
    removed = {(change.kind, change.name) for change in changes if change.action == "remove"}
    users = {key.user for key in after.associations}
    refusals = []
    for name, (booking, *_) in read_existing(slurm).items() if removed else ():
        gone = [account for account in items(booking.accounts) if ("account", account.lstrip("-")) in removed]
        named = (ascii_lower(user).lstrip("-") for user in items(booking.users))
        gone += [user for user in named if ("association", user) in removed and user not in users]
        if gone and name not in released:
            refusals.append(
                f"The reservation {name} names {', '.join(gone)}, which would be removed. slurmctld would then purge "
                "the reservation. Change or delete it first."
            )
    return refusals
