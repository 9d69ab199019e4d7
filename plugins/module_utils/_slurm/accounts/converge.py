"""Read, plan, write and read again, until the database is as declared."""

import tempfile
from typing import Sequence

from ..._errors import ClusterError, CommandError
from ..._runner import Runner
from .commands import commands, is_loaded, load_file
from .database import Database, read_database, sacctmgr
from .declared import Declared
from .plan import Change, Plan, make_plan
from .removal import InUse, read_in_use

# A pass can uncover more to do: a coordinator whom a parent's hid, or what a load skipped.
_PASSES = 8


class IncompleteError(ClusterError):
    """Some changes may have been made, and others not."""


def converge(runner: Runner, cluster: str, declared: Declared, prepare: bool, check_mode: bool) -> Plan:
    database = read_database(runner, cluster)
    in_use = read_in_use(runner) if declared.removes else InUse(set(), {})
    plan = make_plan(database, declared, in_use, prepare)
    if check_mode or not plan.changes:
        return plan
    pending = plan.changes
    try:
        for number in range(_PASSES):
            loading = number == 0 and any(map(is_loaded, pending))
            (_load if loading else _write)(runner, pending, database, declared)
            database = read_database(runner, cluster)
            tried, pending = pending, make_plan(database, declared, in_use, prepare).changes
            if not pending:
                return plan
            if pending == tried and not loading:
                break
    except CommandError as error:
        raise IncompleteError(f"{error} Part of the plan may be applied; the next run does the rest.") from error
    first = pending[0]
    raise IncompleteError(
        f"sacctmgr reported no error, yet {len(pending)} of the changes are not in the database. The first is to "
        f"{first.action} {first.line(first.after).strip()}. Check that this release of Slurm has that setting."
    )


def _write(runner: Runner, changes: Sequence[Change], database: Database, declared: Declared) -> None:
    for command in commands(changes, database, {**declared.spellings, **database.spellings}):
        sacctmgr(runner, "--immediate", *command)


def _load(runner: Runner, changes: Sequence[Change], database: Database, declared: Declared) -> None:
    _write(
        runner,
        [change for change in changes if change.kind in ("cluster", "qos") and change.action != "remove"],
        database,
        declared,
    )
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="sacctmgr-", suffix=".cfg") as file:
        file.write(load_file(changes, database, {**declared.spellings, **database.spellings}))
        file.flush()
        sacctmgr(runner, "--immediate", "load", f"file={file.name}")
