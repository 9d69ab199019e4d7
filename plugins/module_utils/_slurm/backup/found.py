"""Inspects, read-only, what a restore would replace on a controller or a database host."""

import contextlib
import os
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._errors import ClusterError, CommandError
from ..host import keys
from ..host.cluster_identity import read_identity
from ..host.config_folder import FETCHED_FILES
from ..host.database import Database, address_of
from ..host.installation import installed_release
from ..host.services import Service
from ..host.state_folder import state_dir_in
from ..operations.step import StepContext
from . import drill, files, history, state
from .request import RestoreRequest
from .server import BackupHost
from .space import Disk, disk_of
from .taking import is_up, spent_of_budgets
from .unfinished import KEPT, read_journal

_DATA_DIR = "/var/lib/mysql"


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
    names: Sequence[str] = ()  # the names by which Slurm's files may mean this host
    cluster_id: str = ""
    is_bare: bool = False  # whether the host has no files of Slurm
    is_drill_copy: bool = False
    key_digest: str = ""
    database: Mapping[str, str] = {}  # the address in the host's slurmdbd.conf, if that is readable
    declared_database: Mapping[str, str] = {}  # the keys of the address that the inventory sets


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
    own = [path for path in map(server.path, ("slurm.conf", "slurmdbd.conf")) if os.path.exists(path)]
    slurmdbd, key = readable_settings(server, "slurmdbd.conf"), keys.current_key()
    found = Found(
        config_dir=server.host.config_dir,
        cluster=settings.get("clustername", "").lower(),
        has_slurmdbd_conf=os.path.exists(server.path("slurmdbd.conf")),
        releases=releases,
        unfinished=journal.parts if journal else [],
        disks={name: disk_of(path) for name, path in places.items()},
        sizes={"files": files.size_of(paths_to_keep(server, request)), "state": 0, "database": 0},
        names=[*server.host.own_names(), "localhost"],
        cluster_id=_cluster_id(server),
        is_bare=not (own or os.path.exists(f"{FETCHED_FILES}/slurm.conf")),
        is_drill_copy=bool(own) and all(map(drill.is_copy, own)),
        key_digest=keys.digest(key) if key else "",
        database=address_of(slurmdbd) if slurmdbd else {},
        declared_database={name: request.storage[name] for name in address_of({}) if name in request.storage},
    )
    if request.is_primary:
        found.sizes["state"] = state.state_size(state_dir)
        responds = controller_responds(server)
        spent = spent_of_budgets(server.slurm()) if responds else {}
        found = found._replace(next_job_id=state.next_job_id(state_dir), is_up=responds, spent=spent)
    return _with_database(server, request, found) if request.is_database else found


def controller_responds(server: BackupHost) -> bool:
    """systemd is asked first, because Slurm's commands wait for many seconds if slurmctld is not running."""
    is_active = readable_settings(server) and Service(server.host.runner(), "slurmctld").is_active()
    return bool(is_active) and is_up(server.slurm())


def readable_settings(server: BackupHost, name: str = "slurm.conf") -> Dict[str, str]:
    """A damaged file may be the reason for the restore."""
    with contextlib.suppress(ClusterError):
        return server.settings(name)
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


def _cluster_id(server: BackupHost) -> str:
    with contextlib.suppress(ClusterError):
        identity = read_identity(server.host.config_dir)
        return identity.id if identity else ""
    return ""


def _with_database(server: BackupHost, request: RestoreRequest, found: Found) -> Found:
    data_dir = _DATA_DIR if address_of(request.storage)["storagehost"] == "localhost" else ""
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
