"""The steps of a restore on a controller or a database host. Each step can be repeated after an interruption."""

import contextlib
import os
import shutil
from typing import Any, Callable, Dict, List, Mapping

from ..._errors import CommandError, InputError, RefusedError
from ..._waiting import wait_until
from ..conf.slurm_conf import read_slurm_conf
from ..daemons.slurmdbd import SLURMDBD
from ..host.files import make_folder
from ..host.folders import folder_changes
from ..host.logrotate import logrotate_changes
from ..host.mariadb import mariadb_changes
from ..host.options import HostOptions
from ..host.services import Service
from ..host.surroundings import surroundings_changes
from ..host.units import unit_changes
from ..operations.unfinished import RESTORE_JOURNAL
from . import files, history, state, unfinished
from . import manifest as names
from .database import Database
from .found import paths_to_keep, since_backup, state_dir_for
from .manifest import Part
from .pieces import fault_of, pack, sync, unpacked
from .server import Server
from .taking import spent_of_budgets
from .unfinished import KEPT, Journal, read_journal, write_journal

Result = Dict[str, object]


class Restore:
    def __init__(self, server: Server, request: Mapping[str, Any]) -> None:
        self._server, self._request, self._runner = server, request, server.runner()
        self._folder = server.staging("restore")
        self._archives = {name: Part.from_dict(part) for name, part in request["archives"].items()}

    def prepare(self) -> Result:
        self._server.hand_over(self._server.new_staging("restore"))
        return {"folder": self._folder}

    def verify(self) -> Result:
        for piece in (piece for part in self._archives.values() for piece in part.pieces):
            fault = fault_of(self._folder, piece)
            if fault:
                raise RefusedError(f"The backup arrived damaged on {self._server.name}: {fault}. Repeat the restore.")
        return {}

    def hold(self) -> Result:
        """If an interrupted restore has already kept the original data, that copy stays."""
        journal = read_journal() or Journal(os.path.join(KEPT, self._request["stamp"]), [])
        write_journal(journal._replace(parts=self._request["parts"]))
        unfinished.hold(self._runner, self._request["daemons"])
        if "configuration" in self._request["parts"]:
            paths = paths_to_keep(self._server, self._request)
            self._keep("files", lambda folder: files.pack_files(folder, "files.tar.gz", paths))
        return {"kept": journal.kept}

    def replace_database(self) -> Result:
        """Also restores slurmdbd's files."""
        if names.SLURMDBD in self._archives:
            self._restore_files(names.SLURMDBD, lambda _: True)
            settings = self._server.settings("slurmdbd.conf")
            log, user = settings.get("logfile"), SLURMDBD.user(settings)
            changes = folder_changes([os.path.dirname(log or "")], user) + logrotate_changes("slurmdbd", log)
            for change in changes + unit_changes(self._runner, SLURMDBD, user):
                change.apply()
        if names.DATABASE not in self._archives:
            return {}
        database, since = self._connect_or_create_database(), None
        if not os.path.isdir(os.path.join(self._journal().kept, "database")):
            since = since_backup(database, self._request)
            self._record_highest_id(since.highest_id if since else 0)
            self._keep("database", lambda folder: self._keep_database(database, folder))
        database.load(unpacked(self._folder, self._archives[names.DATABASE].pieces))
        return {"highest_id": self._journal().highest_id, "since": since._asdict() if since else None}

    def replace_controller(self) -> Result:
        server = self._server
        if names.CONTROLLER in self._archives:
            self._restore_files(names.CONTROLLER, files.is_not_slurmdbds)
        if names.STORED in self._archives:
            # Existing files are newer, and may hold days that the restored database lacks.
            part = self._archives[names.STORED]
            files.unpack_files(self._folder, part.pieces, part.paths, lambda path: not os.path.lexists(path))
        host = HostOptions(
            server.name, ["primary"], server.config_dir, server.bin_dir, server.timeout, False, False, False, True
        )
        for change in surroundings_changes(self._runner, host, read_slurm_conf(server.path("slurm.conf"))):
            change.apply()
        return self._replace_state() if names.STATE in self._archives else {}

    def release(self) -> Result:
        unfinished.release(self._runner, self._request["daemons"])
        return {}

    def start(self) -> Result:
        daemon, slurm = self._request["daemon"], self._server.slurm()
        if daemon == "slurmctld" and self._request["has_slurmdbd"]:
            # Without slurmdbd, slurmctld would start with its cached accounts.
            argv = ["sacctmgr", "--noheader", "show", "cluster"]
            if not wait_until(lambda: slurm.runner.attempt(argv).rc == 0, self._server.timeout):
                raise CommandError(
                    f"slurmdbd does not answer, so slurmctld was not started. {slurm.runner.attempt(argv).error()}"
                )
        settings = self._server.settings("slurmdbd.conf" if daemon == "slurmdbd" else "slurm.conf")
        service = Service(self._runner, daemon, settings.get("logfile") or settings.get("slurmctldlogfile"))
        service.apply("start")
        if daemon == "slurmctld":
            service.wait_until_healthy(lambda: any(slurm.controllers_up()))
        return {}

    def confirm(self) -> Result:
        slurm = self._server.slurm()
        return {
            "jobs": " ".join(slurm.situation().jobs),
            "next_job_id": int(slurm.settings().get("NEXT_JOB_ID") or 0),
            "spent": spent_of_budgets(slurm),
        }

    def _replace_state(self) -> Result:
        state_dir, ids = state_dir_for(self._server, self._request), self._request["ids"]
        if not os.path.isdir(os.path.join(self._journal().kept, "state")):
            self._record_highest_id((state.next_job_id(state_dir) or 1) - 1)
            self._keep("state", lambda folder: state.pack_state(folder, names.STATE, state_dir, verbatim=True))
        state.clear_state(state_dir)
        # If a JWT key was restored into the folder, root now owns the folder.
        for change in folder_changes([state_dir], self._server.settings().get("slurmuser", "root")):
            change.apply()
        state.unpack_state(self._folder, self._archives[names.STATE].pieces, state_dir)
        number = next_id(max(ids["highest"], self._journal().highest_id), ids["gap"], self._server.settings())
        state.set_next_job_id(state_dir, number)
        self._runner.attempt(["sync", "--file-system", state_dir])
        return {"next_job_id": number}

    def _connect_or_create_database(self) -> Database:
        self._server.install_client()
        database, settings = self._server.database(), self._server.settings("slurmdbd.conf")
        try:
            database.tables()
        except CommandError:
            if not database.login.is_local:
                raise
            user = settings.get("storageuser", SLURMDBD.user(settings))
            for change in mariadb_changes(self._runner, database.login.name, user, database.login.password, True):
                change.apply()
        return database

    def _keep_database(self, database: Database, folder: str) -> None:
        try:
            others = sorted(set(history.clusters_in(database)) - {self._request["cluster"]})
            if others and not self._request["replaces_other_clusters"]:
                raise RefusedError(other_clusters_in_words(others))
            pack(folder, names.DATABASE, database.dump())
        except CommandError as error:
            raise CommandError(
                f"The existing database cannot be saved, so it was not replaced. {error} If it is damaged, move "
                "its tables away or drop them, and run restore.yml again."
            ) from error

    def _restore_files(self, name: str, is_own: files.Filter) -> None:
        part = self._archives[name]
        restored = files.unpack_files(self._folder, part.pieces, part.paths, lambda _: True)
        files.remove_newer_files(self._server.config_dir, restored, is_own)

    def _keep(self, name: str, write: Callable[[str], object]) -> None:
        kept = self._journal().kept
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

    def _record_highest_id(self, number: int) -> None:
        write_journal(self._journal()._replace(highest_id=max(number, self._journal().highest_id)))

    def _journal(self) -> Journal:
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
