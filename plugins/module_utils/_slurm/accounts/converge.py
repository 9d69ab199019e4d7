"""Read, plan, write and read again, until the database matches the declared accounts and QOS."""

import os
import stat
from typing import Sequence

from ..._errors import ClusterError, CommandError
from ..._files import read_bytes, write_atomically
from ..client import SlurmClient
from ..conf.slurm_conf import read_slurm_conf
from ..host.state_folder import state_dir_in
from ..settings import Release
from .changes import AccountChange, AccountsPlan, make_plan
from .checks import check_release, without_unenforced_limits
from .commands import commands, is_loaded, load_file
from .database import Database, read_database
from .declared import Declared
from .removal import InUse, read_in_use

# A pass can reveal more work, such as a coordinator hidden by an inherited coordinator, or entries that a load skipped.
_PASSES = 8


class IncompleteError(ClusterError):
    """Some changes may have been made, and others not."""


def converge(slurm: SlurmClient, cluster: str, declared: Declared, prepare: bool, check_mode: bool) -> AccountsPlan:
    release = slurm.sacctmgr_release()
    check_release(release, declared)
    database = without_unenforced_limits(release, read_database(slurm, cluster))
    in_use = read_in_use(slurm) if declared.removes else InUse(set(), {})
    plan = make_plan(database, declared, in_use, prepare)
    plan.notes.extend(
        f'On Slurm {release}, the QOS "{change.name}" may go on preempting until slurmdbd and slurmctld are restarted.'
        for change in plan.changes
        if change.after.get("preempt") == "" and release < Release(24, 11)
    )
    if check_mode or not plan.changes:
        return plan
    pending = plan.changes
    if pending[0].kind == "cluster":
        _remove_cluster_id(cluster)
    try:
        for number in range(_PASSES):
            loading = number == 0 and any(map(is_loaded, pending))
            (_load if loading else _write)(slurm, pending, database, declared)
            database = without_unenforced_limits(release, read_database(slurm, cluster))
            tried, pending = pending, make_plan(database, declared, in_use, prepare).changes
            if not pending:
                return plan
            if pending == tried and not loading:
                break
    except CommandError as error:
        raise IncompleteError(f"{error}\nPart of the plan may be applied; the next run does the rest.") from error
    first = pending[0]
    raise IncompleteError(
        f"sacctmgr reported no error, but {len(pending)} of the changes are not in the database. The first is to "
        f"{first.action} {first.line(first.after).strip()}. Check that this release of Slurm has that setting."
    )


def _remove_cluster_id(cluster: str) -> None:
    """Remove the cluster id from the saved state. slurmctld exits if the id differs from the database's random id.

    If the file has only the name, as it did before 24.11, slurmctld adopts the database's id and keeps its jobs.
    """
    conf = os.environ.get("SLURM_CONF", "/etc/slurm/slurm.conf")
    if not os.path.exists(conf):
        return
    path = os.path.join(state_dir_in(read_slurm_conf(conf).settings), "clustername")
    if os.path.exists(path):
        name, bar, _ = read_bytes(path, limit_mib=1).decode().partition("|")
        if bar and name.lower() == cluster:
            status = os.stat(path)
            write_atomically(path, name, stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid))


def _write(slurm: SlurmClient, changes: Sequence[AccountChange], database: Database, declared: Declared) -> None:
    for command in commands(changes, database, {**declared.spellings, **database.spellings}):
        slurm.change_database(command)


def _load(slurm: SlurmClient, changes: Sequence[AccountChange], database: Database, declared: Declared) -> None:
    _write(
        slurm,
        [change for change in changes if change.kind in ("cluster", "qos") and change.action != "remove"],
        database,
        declared,
    )
    slurm.load_associations(load_file(changes, database, {**declared.spellings, **database.spellings}))
