"""Writing budgets, and reading them back from the database and from the controller."""

import time
from typing import Sequence

from ..._errors import CommandError
from ..._runner import Runner
from ..accounts.database import read_database, sacctmgr
from .cluster import Cluster, read_counters
from .ledger import stored_record
from .plan import Step
from .record import with_record


def apply(runner: Runner, cluster: Cluster, steps: Sequence[Step]) -> None:
    steps = [step for step in steps if step.changed]
    if not steps:
        return
    name = cluster.database.cluster
    for step in steps:
        account = cluster.database.accounts[step.account]
        description = (account.description or step.account) + with_record(account.records, name, step.after)
        limits = ",".join(f"{tres}={-1 if limit is None else limit}" for tres, limit in step.limits.items())
        # One command is one transaction, so the limit and its record never part.
        where = ("where", f"name={step.account}", f"cluster={name}")
        sacctmgr(
            runner,
            "--immediate",
            "modify",
            "account",
            *where,
            "set",
            f"Description={description}",
            f"GrpTRESMins={limits}",
        )
    written = cluster._replace(database=read_database(runner, name))
    for step in steps:
        found = {tres: written.limit(step.account, tres) for tres in step.limits}
        if found != step.limits or (stored_record(written, step.account) is None) != (step.after is None):
            raise CommandError(
                f'sacctmgr reported no error, yet the budget of account "{step.account}" is not in the database as '
                "it was written. Check slurmdbd's log, and run this again."
            )
    _await_controller(runner, steps)


def _await_controller(runner: Runner, steps: Sequence[Step]) -> None:
    """slurmdbd passes a change on in its own time, and only the controller enforces it."""
    deadline = time.monotonic() + runner.timeout
    while True:
        counters = read_counters(runner, [step.account for step in steps])
        behind = [
            step.account
            for step in steps
            for tres, limit in step.limits.items()
            if counters.get(step.account, {}).get(tres, (None, 0))[0] != limit
        ]
        if not behind:
            return
        if time.monotonic() > deadline:
            raise CommandError(
                f'The budget of account "{behind[0]}" is in the database, but the controller has not heard of it in '
                f"{runner.timeout:g} seconds. Check that slurmdbd can reach slurmctld (`sacctmgr show cluster`)."
            )
        time.sleep(0.25)
