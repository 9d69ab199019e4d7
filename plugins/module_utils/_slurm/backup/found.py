"""Inspects, read-only, what a restore would replace on a controller or a database host."""

import contextlib
import os
from typing import Dict, List, Mapping, NamedTuple, Optional

from ..._errors import ClusterError, CommandError
from ..host import keys
from ..host.database import Database
from ..host.installation import installed_release
from ..host.services import Service
from ..host.state_folder import state_dir_in
from ..operations.step import StepContext
from . import files, history, state
from .manifest import Part
from .server import BackupHost
from .space import Disk, disk_of
from .taking import is_up, spent_of_budgets
from .unfinished import KEPT, read_journal

_DATA_DIR = "/var/lib/mysql"


class RestoreRequest(NamedTuple):
    """What a restore does on one host."""

    is_primary: bool
    is_database: bool  # whether the host runs the primary slurmdbd
    daemons: List[str]  # the daemons to stop
    parts: List[str]
    archives: Dict[str, Part]
    paths: List[str]  # the files and folders that the archives replace
    cluster: str
    time: int  # when the backup was taken
    state_dir: str
    stamp: str  # the name of the folder that keeps the replaced data
    replaces_other_clusters: bool


class Found(NamedTuple):
    config_dir: str
    cluster: str  # empty if there is no readable slurm.conf
    has_slurmdbd_conf: bool
    releases: Dict[str, str]  # by installed daemon
    unfinished: List[str]  # the parts that a killed restore was replacing
    disks: Dict[str, Disk]  # by purpose: work, kept, files, state, and database if it is local
    sizes: Dict[str, int]  # of the existing files, state and database
    next_job_id: Optional[int] = None
    is_up: bool = False  # whether slurmctld responds
    spent: Mapping[str, str] = {}
    clusters: Optional[List[str]] = None  # None if the database cannot be read
    since: Optional[history.Since] = None


def inspect_server(step: StepContext, server: BackupHost, request: RestoreRequest) -> Found:
    settings, runner = readable_settings(server), server.host.runner()
    journal = read_journal()
    state_dir = state_dir_for(server, request)
    places = {"work": server.work_dir, "kept": KEPT, "files": server.host.config_dir, "state": state_dir}
    releases = {}
    for daemon in ("slurmctld", "slurmdbd"):
        # An interrupted installation may have left the daemon without its libraries.
        with contextlib.suppress(ClusterError):
            releases[daemon] = str(installed_release(runner, daemon) or "")
    found = Found(
        config_dir=server.host.config_dir,
        cluster=settings.get("clustername", "").lower(),
        has_slurmdbd_conf=os.path.exists(server.path("slurmdbd.conf")),
        releases=releases,
        unfinished=journal.parts if journal else [],
        disks={name: disk_of(path) for name, path in places.items()},
        sizes={"files": files.size_of(paths_to_keep(server, request)), "state": 0, "database": 0},
    )
    if request.is_primary:
        found.sizes["state"] = state.state_size(state_dir)
        # Slurm's commands wait for many seconds if slurmctld is not running.
        responds = bool(settings) and Service(runner, "slurmctld").is_active() and is_up(server.slurm())
        spent = spent_of_budgets(server.slurm()) if responds else {}
        found = found._replace(next_job_id=state.next_job_id(state_dir), is_up=responds, spent=spent)
    return _with_database(server, request, found) if request.is_database else found


def readable_settings(server: BackupHost) -> Dict[str, str]:
    """A damaged slurm.conf may be the reason for the restore."""
    with contextlib.suppress(ClusterError):
        return server.settings()
    return {}


def state_dir_for(server: BackupHost, request: RestoreRequest) -> str:
    """Return the StateSaveLocation that slurmctld will use after the restore."""
    settings = {} if "configuration" in request.parts else readable_settings(server)
    return state_dir_in(settings) if settings else request.state_dir


def paths_to_keep(server: BackupHost, request: RestoreRequest) -> List[str]:
    return files.outermost([server.host.config_dir, keys.KEY_PATH, *request.paths])


def since_backup(database: Database, request: RestoreRequest) -> Optional[history.Since]:
    with contextlib.suppress(CommandError):
        return history.jobs_since(database, request.cluster, request.time)
    return None


def _with_database(server: BackupHost, request: RestoreRequest, found: Found) -> Found:
    data_dir = _DATA_DIR
    with contextlib.suppress(ClusterError):
        database = server.database()
        data_dir = data_dir if database.login.is_local else ""
        found.sizes["database"] = database.size_on_disk()
        data_dir = data_dir and database.query("SELECT @@datadir")[0][0]
        # A partly restored database would give wrong figures.
        since = None if found.unfinished else since_backup(database, request)
        found = found._replace(clusters=history.clusters_in(database), since=since)
    if data_dir:
        found.disks["database"] = disk_of(data_dir)
    return found
