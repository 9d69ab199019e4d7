"""The steps of a backup on the primary controller and on the database host."""

import contextlib
import os
import pwd
import time
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import ClusterError, CommandError, InputError, RefusedError
from ..budget.status import read_budgets
from ..client import SlurmClient
from ..host import keys
from ..host.database import has_client
from ..host.installation import installed_release, slurm_uid
from ..host.state_folder import has_state, state_dir_in
from ..operations.step import StepContext
from ..trial.area import trial_folder
from . import files, history, kept, proof, state, unfinished
from . import manifest as parts
from .last import LastBackup, write_last
from .manifest import Manifest, Part
from .pieces import pack
from .server import BackupHost, alone
from .space import Disk, disk_of


class ControllerFound(NamedTuple):
    cluster: str
    has_slurmdbd: bool
    size: int
    disk: Disk
    trial_size: int
    trial_disk: Disk


class DatabaseFound(NamedTuple):
    size: int
    disk: Disk


class PackedDatabase(NamedTuple):
    release: str  # slurmdbd's
    clusters: List[str]
    busiest_day: int
    parts: Dict[str, Part]


class Packed(NamedTuple):
    folder: str
    controller: Optional[Manifest]
    database: Optional[PackedDatabase]


def inspect_controller(step: StepContext, server: BackupHost, stored: Sequence[str]) -> ControllerFound:
    settings = server.settings()
    if "clustername" not in settings:
        raise InputError(f"{server.path('slurm.conf')} is missing or names no cluster, so there is nothing to back up.")
    state_dir = state_dir_in(settings)
    if not has_state(state_dir) and not is_up(server.slurm()):
        raise RefusedError(f"{state_dir} holds no state, and slurmctld does not answer. Start it, or run restore.yml.")
    paths = [
        *files.configuration_paths(server.host.config_dir, server.host.name, "slurm.conf"),
        *stored_paths(server, stored),
    ]
    return ControllerFound(
        cluster=settings["clustername"].lower(),
        has_slurmdbd="slurmdbd" in settings.get("accountingstoragetype", ""),
        size=state.state_size(state_dir) + files.size_of(paths),
        disk=disk_of(server.work_dir),
        # The isolated slurmctld gets a copy of a copy.
        trial_size=2 * state.state_size(state_dir, with_scripts=False),
        trial_disk=disk_of(trial_folder()),
    )


def inspect_database(step: StepContext, server: BackupHost) -> DatabaseFound:
    unfinished.refuse_if_unfinished()
    database = server.database()
    if server.host.manage_packages and not has_client(server.host.runner()):
        step.changes.append("install MariaDB's client")
        if step.check_mode:
            step.warn(
                f"{server.host.name} has no database client yet, so the database's login and size are not checked."
            )
            return DatabaseFound(0, disk_of(server.work_dir))
        server.install_client()
    return DatabaseFound(database.size(), disk_of(server.work_dir))


def pack_server(
    step: StepContext, server: BackupHost, stored: Optional[Sequence[str]], cluster: Optional[str]
) -> Packed:
    """`stored` is set for the primary controller, and `cluster` for the database host.

    The state is archived first, so that the later database dump has the account of every job in the state.
    """
    with alone():
        folder = server.new_staging("backup")
        controller = None if stored is None else _pack_controller(step, server, folder, stored)
        database = None if cluster is None else _pack_database(server, folder, cluster)
        server.hand_over(folder)
    return Packed(folder, controller, database)


def clean_up(step: StepContext, server: BackupHost, last: Optional[LastBackup], is_complete: bool) -> None:
    server.remove_staging("backup")
    if last:
        write_last(server.host.config_dir, last)
    if is_complete:
        step.changes += [f"remove {folder}" for folder in kept.remove_expired()]


def _pack_controller(step: StepContext, server: BackupHost, folder: str, stored: Sequence[str]) -> Manifest:
    settings, slurm = server.settings(), server.slurm()
    state_dir, has_slurmdbd = state_dir_in(settings), "slurmdbd" in settings.get("accountingstoragetype", "")
    before = slurm.situation() if is_up(slurm) else None
    if before:
        proof.save_everything(slurm, state_dir, has_slurmdbd)
    moment = int(time.time())
    pieces = state.pack_state(folder, parts.STATE, state_dir)
    after = slurm.situation() if before else None
    spent = spent_of_budgets(slurm) if before and has_slurmdbd else {}
    proven = proof.prove(server.host.runner(), server.host.config_dir, folder, pieces)
    if proven.skipped:
        step.warn(f"The copy of the state was not verified, since {proven.skipped}.")
    jobs = proof.jobs_in_copy(proven.seen, before, after)

    packed = {parts.STATE: Part(pieces, state.state_size(state_dir), [])}
    paths = files.configuration_paths(server.host.config_dir, server.host.name, "slurm.conf")
    packed[parts.CONTROLLER] = files_part(folder, parts.CONTROLLER, paths, files.is_not_slurmdbds)
    if stored_paths(server, stored):
        packed[parts.STORED] = files_part(folder, parts.STORED, stored_paths(server, stored))
    key = keys.current_key()
    if key:
        packed[parts.KEY] = Part(pack(folder, parts.KEY, [key]), len(key), [])
    return Manifest(
        cluster=settings["clustername"].lower(),
        time=moment,
        release=str(installed_release(server.host.runner(), "slurmctld") or ""),
        uid=slurm_uid(),
        config_dir=os.path.abspath(server.host.config_dir),
        state_dir=state_dir,
        next_job_id=proven.next_job_id,
        running_jobs=" ".join(number for number, job in jobs.items() if job.is_running),
        waiting_jobs=" ".join(number for number, job in jobs.items() if not job.is_running),
        is_proven=not proven.skipped,
        spent=spent,
        parts=packed,
    )


def _pack_database(server: BackupHost, folder: str, cluster: str) -> PackedDatabase:
    database = server.database()
    clusters = history.clusters_in(database)
    if cluster not in clusters:
        raise RefusedError(f"The database {database.login.name} does not know the cluster {cluster}. Check slurmdbd.")
    dump = Part(pack(folder, parts.DATABASE, database.dump()), database.size_on_disk(), [])
    own = files_part(
        folder, parts.SLURMDBD, files.configuration_paths(server.host.config_dir, server.host.name, "slurmdbd.conf")
    )
    return PackedDatabase(
        release=str(installed_release(server.host.runner(), "slurmdbd") or ""),
        clusters=clusters,
        busiest_day=history.busiest_day(database, cluster, int(time.time())),
        parts={parts.DATABASE: dump, parts.SLURMDBD: own},
    )


def stored_paths(server: BackupHost, stored: Sequence[str]) -> List[str]:
    """A relative path is in the login user's home folder, as it is for the report."""
    home = pwd.getpwuid(server.login_uid).pw_dir
    paths = (path[2:] if path.startswith("~/") else os.path.expanduser(path) for path in stored)
    return files.outermost(os.path.join(home, path) for path in paths)


def files_part(folder: str, name: str, paths: List[str], wanted: files.Filter = lambda _: True) -> Part:
    return Part(files.pack_files(folder, name, paths, wanted), files.size_of(paths), paths)


def is_up(slurm: SlurmClient) -> bool:
    with contextlib.suppress(CommandError):
        return any(slurm.controllers_up())
    return False


def spent_of_budgets(slurm: SlurmClient) -> Dict[str, str]:
    """For display only. The result is empty if slurmdbd does not answer."""
    with contextlib.suppress(ClusterError):
        return {str(row["account"]): f"{row['spent']} {row['currency']}".strip() for row in read_budgets(slurm, 1)[0]}
    return {}
