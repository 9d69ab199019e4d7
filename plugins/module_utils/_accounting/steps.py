"""The steps on the primary controller that check the accounts, and that set the listed reservations."""

import os
import time
from typing import Any, List, Mapping, NamedTuple, Optional, Sequence

from .._errors import ClusterError, RefusedError
from .._slurm.accounts.drift import find_drift
from .._slurm.change.plan import AccountChanges
from .._slurm.client import SlurmClient
from .._slurm.host.installation import installed_release
from .._slurm.host.options import HostOptions
from .._slurm.operations.step import StepContext
from .._slurm.reservations.converge import converge
from .._slurm.reservations.request import parse_requests
from .._slurm.settings import parse_release
from .effects import planned_changes
from .judge import judge
from .observe import Planned, observe, text_in_place
from .reservations import judge_reservations
from .wanted import read_wanted

Entries = Sequence[Mapping[str, Any]]


class Configuration(NamedTuple):
    """The slurm.conf that the accounts must work with."""

    text: str  # only the lines on accounting; empty for the current file
    release: str  # empty where none is known
    pending: bool  # whether the run changes the controller's files


class Checked(NamedTuple):
    cluster: str = ""
    awaits_database: bool = False  # whether slurmdbd is to be used and did not answer
    released: Sequence[str] = ()  # the reservations that are to be changed or deleted
    drift: Sequence[str] = ()
    undeclared_budgets: Sequence[str] = ()
    changes: AccountChanges = AccountChanges()


def check_accounts(
    step: StepContext,
    host: HostOptions,
    conf: Configuration,
    tasks: Mapping[str, Any],
    reservations: Optional[Entries],
    is_preview: bool,
) -> Checked:
    """Raise if applying the accounts would fail, or if `conf` would break a budget. A preview reports the changes."""
    wanted, path = read_wanted(tasks, host.timeout), os.path.join(host.config_dir, "slurm.conf")
    release = parse_release(conf.release) if conf.release else None
    planned = Planned(path, conf.text or text_in_place(path), release, conf.pending)
    slurm, now = SlurmClient(host.runner()), int(time.time())
    seen = observe(slurm, planned, list(wanted.requests), wanted.declared.removes)
    try:
        verdict = judge(seen, wanted, now)
        accounts = verdict.accounts.after if verdict.accounts else None
        booked = judge_reservations(slurm, seen, reservations, accounts, now)
    except ClusterError as error:
        raise RefusedError(f"Nothing was changed. {error}") from error
    if is_preview:
        step.warn(*verdict.notes, *booked.warnings)
        step.diffs += verdict.diffs() + booked.diffs()
        step.changes += ["set the accounts, QOS and budgets"] if verdict.diffs() else []
        step.changes += _described(booked.changes)
    released = [name for name, change in booked.changes.items() if change.before]
    return Checked(
        cluster=seen.cluster,
        awaits_database=seen.after.has_slurmdbd and not seen.database,
        released=released,
        drift=find_drift(accounts, wanted.declared) if accounts else [],
        undeclared_budgets=verdict.undeclared,
        changes=AccountChanges() if is_preview else planned_changes(slurm, seen, wanted, verdict, released),
    )


def rehearse_accounts(step: StepContext, host: HostOptions, checked: Checked, allow: Sequence[str]) -> List[str]:
    """Guard a change of the accounts alone, with the files in place. Return the lines for the summary."""
    # Imported late: Python compiles the code on every run, and few runs need it.
    from .._slurm.change import review
    from .._slurm.change.difference import unchanged_files
    from .._slurm.change.primary import this_primary

    primary = this_primary(host)
    change = unchanged_files(primary, allow)._replace(released=checked.released, accounts=checked.changes)
    verdict = review.guard(primary, change, {}, previews_queue=step.check_mode)
    return [review.report(change, verdict, step.warn), *verdict.forecast.notes]


def guard_alone(
    step: StepContext,
    host: HostOptions,
    tasks: Mapping[str, Any],
    reservations: Optional[Entries],
    allow: Sequence[str],
) -> List[str]:
    """Guard the accounts or budgets of a run that has not surveyed the cluster, if this host is a controller."""
    release = installed_release(host.runner(), "slurmctld")
    if not release:
        return []
    try:
        checked = check_accounts(step, host, Configuration("", str(release), False), tasks, reservations, False)
    except ClusterError:
        # The module that makes the change reports the same error, before it writes anything.
        return []
    return rehearse_accounts(step, host, checked, allow) if checked.changes.affects_jobs else []


def set_reservations(step: StepContext, host: HostOptions, reservations: Entries) -> None:
    """A reservation that an earlier run created is deleted if it is no longer in the list."""
    slurm, requests = SlurmClient(host.runner()), parse_requests(reservations)
    plan, _ = converge(slurm, requests, host.config_dir, is_list=True, check_mode=step.check_mode)
    step.warn(*plan.warnings)
    step.changes += _described(plan.changes)
    step.diffs += plan.diffs()


def _described(changes: Mapping[str, Any]) -> List[str]:
    return [f"{'set' if change.after else 'delete'} the reservation {name}" for name, change in changes.items()]
