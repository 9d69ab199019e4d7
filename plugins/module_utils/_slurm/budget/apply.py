"""Write budgets, then verify them in the database and on the controller."""

import re
from typing import Dict, Iterator, List, Sequence

from ..._errors import CommandError
from ..._runner import in_batches
from ..._waiting import wait_until
from ..accounts.budget_note import QOS_HOLDER, ended_note, with_note
from ..accounts.commands import commands
from ..accounts.database import Database, Key, read_database, usable_qos
from ..accounts.fields import ascii_lower
from ..client import DatabaseCommand, SlurmClient
from .cluster import BudgetCluster, read_counters
from .limits import BudgetChange

_JOBS_PER_COMMAND = 500


def apply(slurm: SlurmClient, cluster: BudgetCluster, changes: Sequence[BudgetChange]) -> None:
    changed = [change for change in changes if change.changed]
    for change in changed:
        for command in budget_commands(cluster.database, change):
            slurm.change_database(command)
    written = cluster._replace(database=read_database(slurm, cluster.database.cluster)) if changed else cluster
    for change in changed:
        found = {key: written.limit(*key) for key in change.limits}
        has_note = (
            written.database.budget_note(change.account) is not None
            and change.account not in written.database.lost_notes
        )
        if found != change.limits or has_note != (change.after is not None):
            raise CommandError(
                f"sacctmgr reported no error, but the database does not have the new budget of account "
                f'"{change.account}". Check the slurmdbd log, then run this again.'
            )
    if changed:
        _wait_for_controller(slurm, written.database, changed)
    # This also runs without a change, since an earlier run may have ended just before it.
    grants = [change for change in changes if change.is_grant]
    if grants:
        _move_waiting_jobs(slurm, written, grants)


def budget_commands(database: Database, change: BudgetChange) -> Iterator[DatabaseCommand]:
    """An account's limit and its note are set in one command, which is one transaction, so that they always agree.

    A grant takes several. Its QOS has the limit before any job can use it, and keeps the limit until no job can.
    """
    account = database.accounts[change.account]
    notes = with_note(account.budget_notes, database.cluster, change.after)
    limits: Dict[str, List[str]] = {holder: [] for holder, _ in change.limits}
    for (holder, tres), limit in change.limits.items():
        limits[holder].append(f"{tres}={-1 if limit is None else limit}")
    settings = {holder: (f"GrpTRESMins={','.join(own)}",) for holder, own in limits.items()}
    of_qos = [
        DatabaseCommand("modify", "qos", (f"name={holder[len(QOS_HOLDER) :]}",), values)
        for holder, values in settings.items()
        if holder != change.account and (change.after or holder[len(QOS_HOLDER) :] in database.qos)
    ]
    yield from commands([one for one in change.qos_changes if one.kind == "qos"], database, database.spellings)
    yield from of_qos if change.after else ()
    yield from commands([one for one in change.qos_changes if one.kind != "qos"], database, database.spellings)
    yield from () if change.after else of_qos
    description = f"Description={account.description or change.account}{notes}"
    modify = DatabaseCommand("modify", "account", (f"name={change.account}", f"cluster={database.cluster}"))
    ending = "" if change.after else ended_note(database.cluster)
    if change.is_lost or change.before != change.after or change.account in settings:
        yield modify._replace(values=(description + ending, *settings.get(change.account, ())))
    if ending:
        yield modify._replace(values=(description,))


def _wait_for_controller(slurm: SlurmClient, database: Database, changes: Sequence[BudgetChange]) -> None:
    """slurmdbd forwards a change asynchronously, and only the controller enforces a limit."""
    behind: List[str] = []

    def has_caught_up() -> bool:
        counters = read_counters(slurm, [change.account for change in changes], database)
        behind[:] = [
            change.account
            for change in changes
            for (holder, tres), limit in change.limits.items()
            if counters.get(holder, {}).get(tres, (None, 0))[0] != limit
        ]
        return not behind

    if not wait_until(has_caught_up, slurm.runner.timeout):
        raise CommandError(
            f'The budget of account "{behind[0]}" is in the database, but it did not reach the controller within '
            f"{slurm.runner.timeout:g} seconds. Check that slurmdbd can reach slurmctld (`sacctmgr show cluster`), "
            f"or raise {slurm.runner.called['timeout']}."
        )


def _move_waiting_jobs(slurm: SlurmClient, cluster: BudgetCluster, grants: Sequence[BudgetChange]) -> None:
    """A job that waits in a QOS which its account can no longer use would never start."""
    usable = usable_qos(cluster.database.associations, cluster.database.parents)
    accounts = {name for change in grants for name in (change.account, *cluster.sub_accounts(change.account))}
    stranded: Dict[str, List[str]] = {}

    def are_moved() -> bool:
        stranded.clear()
        for job in (job for job in slurm.job_requests() if job.is_pending and ascii_lower(job.account) in accounts):
            names, default = usable.get(Key(ascii_lower(job.account)), (set(), None))
            if names and not names.issuperset(ascii_lower(job.qos).split(",")):
                stranded.setdefault(default or ("normal" if "normal" in names else min(names)), []).append(job.id)
        for qos, ids in stranded.items():
            for batch in in_batches([_without_throttle(one) for one in ids], _JOBS_PER_COMMAND):
                slurm.runner.attempt(["scontrol", "update", f"JobId={','.join(batch)}", f"QOS={qos}"])
        return not stranded

    if not wait_until(are_moved, slurm.runner.timeout):
        qos, ids = min(stranded.items())
        raise CommandError(
            f"The budget is set, but Slurm did not move {len(ids):,} waiting jobs into the QOS {qos}, so they cannot "
            f"start. See why with `scontrol update JobId={ids[0]} QOS={qos}`, then run this again."
        )


def _without_throttle(job_id: str) -> str:
    """squeue shows an array's limit on running tasks in its id, as in 7_[1-9%2]."""
    return re.sub("%[0-9]+", "", job_id)
