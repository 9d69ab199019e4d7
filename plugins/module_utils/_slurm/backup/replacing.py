"""The steps of a restore on a controller or a database host. Each step can be repeated after an interruption."""

import contextlib
import os
import shutil
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional

from ..._errors import CommandError, InputError, RefusedError
from ..._waiting import wait_until
from ..conf.slurm_conf import read_slurm_conf
from ..daemons.slurmdbd import SLURMDBD
from ..host.database import Database
from ..host.files import make_folder
from ..host.folders import folder_changes
from ..host.logrotate import logrotate_changes
from ..host.mariadb import mariadb_changes
from ..host.services import Service
from ..host.surroundings import surroundings_changes
from ..host.units import unit_changes
from ..operations.step import StepContext
from ..operations.unfinished import RESTORE_JOURNAL
from . import files, history, state, unfinished
from . import manifest as names
from .found import RestoreRequest, paths_to_keep, since_backup, state_dir_for
from .manifest import Part
from .pieces import fault_of, pack, sync, unpacked
from .server import BackupHost, alone
from .taking import spent_of_budgets
from .unfinished import KEPT, Journal, read_journal, write_journal


class Replaced(NamedTuple):
    highest_id: int = 0  # the highest job id in the replaced database
    since: Optional[history.Since] = None  # what that database has recorded since the backup


class Live(NamedTuple):
    jobs: List[str]
    next_job_id: int
    spent: Dict[str, str]


@alone()
def prepare(step: StepContext, server: BackupHost, request: RestoreRequest) -> str:
    """Return the folder for the archive pieces."""
    folder = server.new_staging("restore")
    server.hand_over(folder)
    return folder


@alone()
def verify(step: StepContext, server: BackupHost, request: RestoreRequest) -> None:
    for piece in (piece for part in request.archives.values() for piece in part.pieces):
        fault = fault_of(server.staging("restore"), piece)
        if fault:
            raise RefusedError(f"The backup arrived damaged on {server.host.name}: {fault}. Repeat the restore.")


@alone()
def stop_daemons(step: StepContext, server: BackupHost, request: RestoreRequest) -> str:
    """Return the folder that keeps the replaced data. If an interrupted restore has kept the original, that stays."""
    journal = read_journal() or Journal(os.path.join(KEPT, request.stamp), [])
    write_journal(journal._replace(parts=request.parts))
    unfinished.hold(server.host.runner(), request.daemons)
    step.changes += [f"stop {daemon}" for daemon in request.daemons]
    if "configuration" in request.parts:
        _keep("files", lambda folder: files.pack_files(folder, "files.tar.gz", paths_to_keep(server, request)))
    return journal.kept


@alone()
def replace_database(step: StepContext, server: BackupHost, request: RestoreRequest) -> Replaced:
    """Also restores slurmdbd's files."""
    if names.SLURMDBD in request.archives:
        _restore_files(server, request.archives[names.SLURMDBD], lambda _: True)
        settings = server.settings("slurmdbd.conf")
        log, user = settings.get("logfile"), SLURMDBD.user(settings)
        changes = folder_changes([os.path.dirname(log or "")], user) + logrotate_changes("slurmdbd", log)
        for change in changes + unit_changes(server.host.runner(), SLURMDBD, user):
            change.apply()
        step.changes.append("replace slurmdbd's files")
    if names.DATABASE not in request.archives:
        return Replaced()
    database, since = _connect_or_create_database(server), None
    if not os.path.isdir(os.path.join(_journal().kept, "database")):
        since = since_backup(database, request)
        _record_highest_id(since.highest_id if since else 0)
        _keep("database", lambda folder: _keep_database(database, request, folder))
    database.load(unpacked(server.staging("restore"), request.archives[names.DATABASE].pieces))
    step.changes.append("replace the database")
    return Replaced(_journal().highest_id, since)


@alone()
def replace_controller(
    step: StepContext, server: BackupHost, request: RestoreRequest, highest_id: int, gap: int
) -> Optional[int]:
    """Return the next job id if the state is replaced. It is `gap` above the highest known id."""
    if names.CONTROLLER in request.archives:
        _restore_files(server, request.archives[names.CONTROLLER], files.is_not_slurmdbds)
        step.changes.append("replace the controller's files")
    if names.STORED in request.archives:
        # Existing files are newer, and may hold days that the restored database lacks.
        part = request.archives[names.STORED]
        files.unpack_files(server.staging("restore"), part.pieces, part.paths, lambda path: not os.path.lexists(path))
    host = server.host._replace(roles=["primary"], manage_packages=False, manage_services=True)
    for change in surroundings_changes(server.host.runner(), host, read_slurm_conf(server.path("slurm.conf"))):
        change.apply()
    if names.STATE not in request.archives:
        return None
    step.changes.append("replace the state")
    return _replace_state(server, request, highest_id, gap)


@alone()
def allow_daemons(step: StepContext, server: BackupHost, request: RestoreRequest) -> None:
    unfinished.release(server.host.runner(), request.daemons)


@alone()
def start(step: StepContext, server: BackupHost, daemon: str, has_slurmdbd: bool) -> None:
    slurm = server.slurm()
    if daemon == "slurmctld" and has_slurmdbd:
        # Without slurmdbd, slurmctld would start with its cached accounts.
        argv = ["sacctmgr", "--noheader", "show", "cluster"]
        if not wait_until(lambda: slurm.runner.attempt(argv).rc == 0, server.host.timeout):
            raise CommandError(
                f"slurmdbd does not answer, so slurmctld was not started. {slurm.runner.attempt(argv).error()}"
            )
    settings = server.settings("slurmdbd.conf" if daemon == "slurmdbd" else "slurm.conf")
    service = Service(server.host.runner(), daemon, settings.get("logfile") or settings.get("slurmctldlogfile"))
    service.apply("start")
    step.changes.append(f"start {daemon}")
    if daemon == "slurmctld":
        service.wait_until_healthy(lambda: any(slurm.controllers_up()))


def read_live(step: StepContext, server: BackupHost) -> Live:
    slurm = server.slurm()
    return Live(list(slurm.situation().jobs), int(slurm.settings().get("NEXT_JOB_ID") or 0), spent_of_budgets(slurm))


@alone()
def clean_up(step: StepContext, server: BackupHost, request: RestoreRequest) -> None:
    server.remove_staging("restore")


def _replace_state(server: BackupHost, request: RestoreRequest, highest_id: int, gap: int) -> int:
    state_dir = state_dir_for(server, request)
    if not os.path.isdir(os.path.join(_journal().kept, "state")):
        _record_highest_id((state.next_job_id(state_dir) or 1) - 1)
        _keep("state", lambda folder: state.pack_state(folder, names.STATE, state_dir, verbatim=True))
    state.clear_state(state_dir)
    # If a JWT key was restored into the folder, root now owns the folder.
    for change in folder_changes([state_dir], server.settings().get("slurmuser", "root")):
        change.apply()
    state.unpack_state(server.staging("restore"), request.archives[names.STATE].pieces, state_dir)
    number = next_id(max(highest_id, _journal().highest_id), gap, server.settings())
    state.set_next_job_id(state_dir, number)
    server.host.runner().attempt(["sync", "--file-system", state_dir])
    return number


def _connect_or_create_database(server: BackupHost) -> Database:
    server.install_client()
    database, settings = server.database(), server.settings("slurmdbd.conf")
    try:
        database.tables()
    except CommandError:
        if not database.login.is_local:
            raise
        user = settings.get("storageuser", SLURMDBD.user(settings))
        for change in mariadb_changes(server.host.runner(), database.login.name, user, database.login.password, True):
            change.apply()
    return database


def _keep_database(database: Database, request: RestoreRequest, folder: str) -> None:
    try:
        others = sorted(set(history.clusters_in(database)) - {request.cluster})
        if others and not request.replaces_other_clusters:
            raise RefusedError(other_clusters_in_words(others))
        pack(folder, names.DATABASE, database.dump())
    except CommandError as error:
        raise CommandError(
            f"The existing database cannot be saved, so it was not replaced. {error} If it is damaged, move "
            "its tables away or drop them, and run restore.yml again."
        ) from error


def _restore_files(server: BackupHost, part: Part, is_own: files.Filter) -> None:
    restored = files.unpack_files(server.staging("restore"), part.pieces, part.paths, lambda _: True)
    files.remove_newer_files(server.host.config_dir, restored, is_own)


def _keep(name: str, write: Callable[[str], object]) -> None:
    kept = _journal().kept
    folder, partial = os.path.join(kept, name), os.path.join(kept, f".{name}.partial")
    if os.path.isdir(folder):
        return
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(partial)
    make_folder(KEPT)
    os.makedirs(kept, 0o700, exist_ok=True)
    os.mkdir(partial, 0o700)
    write(partial)
    for path in (*(os.path.join(partial, piece) for piece in os.listdir(partial)), partial):
        sync(path)
    os.rename(partial, folder)
    sync(kept)


def _record_highest_id(number: int) -> None:
    write_journal(_journal()._replace(highest_id=max(number, _journal().highest_id)))


def _journal() -> Journal:
    journal = read_journal()
    if not journal:
        raise InputError(f"{RESTORE_JOURNAL} disappeared during the restore. Run restore.yml again.")
    return journal


def next_id(highest: int, gap: int, settings: Mapping[str, str]) -> int:
    """Past MaxJobId, Slurm itself starts again at FirstJobId."""
    first, last = (int(settings.get(key, default)) for key, default in (("firstjobid", "1"), ("maxjobid", "67043328")))
    number = max(highest + 1 + gap, first)
    return number if number < last else first + (number - last) % (last - first)


def other_clusters_in_words(others: List[str]) -> str:
    return (
        f"The database also serves {', '.join(others)}, whose accounts and history would be restored too. Leave "
        'database out of restore_parts, or stop the other controllers and add "other_clusters" to restore_allow.'
    )
