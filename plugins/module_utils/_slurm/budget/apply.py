"""Write budgets, then verify them in the database and on the controller."""

from typing import Iterator, List, Sequence

from ..._errors import CommandError
from ..._waiting import wait_until
from ..accounts.budget_note import ended_note, with_note
from ..accounts.database import Database, read_database
from ..client import DatabaseCommand, SlurmClient
from .cluster import BudgetCluster, read_counters
from .limits import BudgetChange


def apply(slurm: SlurmClient, cluster: BudgetCluster, changes: Sequence[BudgetChange]) -> None:
    changes = [change for change in changes if change.changed]
    if not changes:
        return
    for change in changes:
        for command in budget_commands(cluster.database, change):
            slurm.change_database(command)
    written = cluster._replace(database=read_database(slurm, cluster.database.cluster))
    for change in changes:
        found = {tres: written.limit(change.account, tres) for tres in change.limits}
        has_note = (
            written.database.budget_note(change.account) is not None
            and change.account not in written.database.lost_notes
        )
        if found != change.limits or has_note != (change.after is not None):
            raise CommandError(
                f"sacctmgr reported no error, but the database does not have the new budget of account "
                f'"{change.account}". Check the slurmdbd log, then run this again.'
            )
    _wait_for_controller(slurm, changes)


def budget_commands(database: Database, change: BudgetChange) -> Iterator[DatabaseCommand]:
    """Set the limit and the note in one command, which is one transaction, so that they always agree."""
    account = database.accounts[change.account]
    notes = with_note(account.budget_notes, database.cluster, change.after)
    limits = ",".join(f"{tres}={-1 if limit is None else limit}" for tres, limit in change.limits.items())
    description = f"Description={account.description or change.account}{notes}"
    modify = DatabaseCommand("modify", "account", (f"name={change.account}", f"cluster={database.cluster}"))
    ending = "" if change.after else ended_note(database.cluster)
    yield modify._replace(values=(description + ending, f"GrpTRESMins={limits}"))
    if ending:
        yield modify._replace(values=(description,))


def _wait_for_controller(slurm: SlurmClient, changes: Sequence[BudgetChange]) -> None:
    """slurmdbd forwards a change asynchronously, and only the controller enforces a limit."""
    behind: List[str] = []

    def has_caught_up() -> bool:
        counters = read_counters(slurm, [change.account for change in changes])
        behind[:] = [
            change.account
            for change in changes
            for tres, limit in change.limits.items()
            if counters.get(change.account, {}).get(tres, (None, 0))[0] != limit
        ]
        return not behind

    if not wait_until(has_caught_up, slurm.runner.timeout):
        raise CommandError(
            f'The budget of account "{behind[0]}" is in the database, but it did not reach the controller within '
            f"{slurm.runner.timeout:g} seconds. Check that slurmdbd can reach slurmctld (`sacctmgr show cluster`), "
            f"or raise {slurm.runner.called['timeout']}."
        )
