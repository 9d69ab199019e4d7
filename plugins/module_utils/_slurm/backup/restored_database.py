"""The steps of a restore on a database host. The backup says what to load, and the host and the inventory say where."""

import contextlib
import os
import re
from typing import Dict, List, Mapping, NamedTuple, Optional

from ..._errors import ClusterError, CommandError, RefusedError
from ..change.slurmdbd import write_conf
from ..conf.includes import inlined
from ..conf.keys import spelt
from ..conf.lines import read_plain_conf
from ..daemons.slurmdbd import SLURMDBD
from ..host import mariadb, table_swap
from ..host.database import LOADED, REPLACED, address_of, has_client
from ..host.folders import folder_changes
from ..host.logrotate import logrotate_changes
from ..host.units import unit_changes
from ..operations.step import StepContext
from ..trial.files import settings_text
from . import drill, files, history
from . import manifest as names
from .found import readable_settings, since_backup
from .kept import keep, kept_folder
from .origin import saved_texts
from .pieces import pack, reading, unpacked
from .request import RestoreRequest
from .server import BackupHost, alone
from .space import has_room_to_sort
from .unfinished import current_journal, record_highest_id

_CONF = "slurmdbd.conf"
_NEW_LOGIN = {"storagetype": "accounting_storage/mysql", "storageuser": "slurm"}


class Replaced(NamedTuple):
    highest_id: int = 0  # the highest job id in the replaced database
    since: Optional[history.Since] = None  # what that database has recorded since the backup
    is_dumped: bool = False  # whether the replaced tables may be dropped


def check_login(step: StepContext, server: BackupHost, request: RestoreRequest) -> None:
    """A bare host may lack the client or the password yet. `load_database` checks again before anything is stopped."""
    is_known = readable_settings(server, _CONF) or "storagepass" in request.storage
    if is_known and has_client(server.host.runner()):
        _check(server, request, _target(server, request, {}))


@alone()
def load_database(step: StepContext, server: BackupHost, request: RestoreRequest) -> bool:
    """Load the dump beside the live tables, while the daemons still run. Return False if MariaDB is not installed."""
    target = _target(server, request, _saved_settings(server, request))
    database, runner = server.database(target), server.host.runner()
    if database.login.is_ours and not mariadb.is_installed(runner):
        return False
    server.install_client()
    if not _check(server, request, target):
        user = target.get("storageuser", SLURMDBD.user(target))
        for change in mariadb.mariadb_changes(runner, database.login.name, user, database.login.password, True):
            change.apply()
    if not request.continues:
        table_swap.drop(database, REPLACED)
    part = request.archives[names.DATABASE]
    dump = reading(unpacked(server.staging("restore"), part.pieces))
    with open(_definitions_path(server), "wb") as file:
        file.write(table_swap.load_beside(database, dump, has_room_to_sort(database, part.size)))
    return True


@alone()
def replace_database(step: StepContext, server: BackupHost, request: RestoreRequest) -> Replaced:
    """Also restores slurmdbd's files."""
    if names.SLURMDBD in request.archives:
        _restore_files(server, request)
        step.changes.append("replace slurmdbd's files")
    if names.DATABASE not in request.archives:
        return Replaced()
    database, since = server.database(), None
    if not kept_folder("database"):
        since = since_backup(database, request)
        record_highest_id(since.highest_id if since else 0)
        try:
            keep("database", lambda folder: pack(folder, names.DATABASE, database.dump()))
        except CommandError as error:
            step.warn(f"The old database cannot be dumped, so its tables stay, with names that end in $old. {error}")
    table_swap.switch(database)
    if request.is_drill:
        drill.disconnect_clusters(database)
    else:
        with open(_definitions_path(server), "rb") as file:
            for warning in table_swap.define(database, file.read()):
                step.warn(warning)
    step.changes.append("replace the database")
    return Replaced(current_journal().highest_id, since, bool(kept_folder("database")))


def drop_loaded_tables(server: BackupHost, request: RestoreRequest) -> None:
    """Clean up after a restore that has not switched to them."""
    with contextlib.suppress(ClusterError):
        table_swap.drop(server.database(_target(server, request, _saved_settings(server, request))), LOADED)


def other_clusters_in_words(others: List[str]) -> str:
    return (
        f"The database also serves {', '.join(others)}, whose accounts and history would be restored too. Leave "
        'database out of restore_parts, or stop the other controllers and add "other_clusters" to restore_allow.'
    )


def with_storage(text: str, saved: Mapping[str, str], target: Mapping[str, str]) -> str:
    """Return the backup's slurmdbd.conf with the address and login of `target`. Slurm uses a key's last value."""
    if _storage_keys(saved) == _storage_keys(target):
        return text
    others = re.sub(r"(?im)^[ \t]*storage\w+[ \t]*=.*\n?", "", text.rstrip("\n") + "\n")
    return others + settings_text({spelt(key): value for key, value in _storage_keys(target).items()})


def _definitions_path(server: BackupHost) -> str:
    return os.path.join(server.staging("restore"), "definitions.sql")


def _target(server: BackupHost, request: RestoreRequest, saved: Mapping[str, str]) -> Dict[str, str]:
    """Return the settings for the login. The control node has compared their address with the inventory's."""
    present = readable_settings(server, _CONF)
    if present:
        return present
    is_same_server = address_of(saved)["storagehost"] == address_of(request.storage)["storagehost"]
    login = _storage_keys(saved) if saved and is_same_server and not request.is_drill else _NEW_LOGIN
    return {"slurmuser": saved.get("slurmuser", "root"), **login, **request.storage}


def _check(server: BackupHost, request: RestoreRequest, target: Mapping[str, str]) -> bool:
    """Return False if the local MariaDB has yet to be started, or to get the database and its user."""
    database = server.database(target)
    login = database.login
    try:
        clients = [] if login.is_local else database.client_hosts()
        database.tables()
    except CommandError as error:
        is_denied = "ERROR 1045" in str(error)
        if login.is_ours and not (is_denied and mariadb.has_user(server.host.runner(), login.user)):
            return False
        raise RefusedError(
            f"slurmdbd's login does not work. {error} The login is in {server.path(_CONF)}. "
            "On a new host, set slurmdbd_password."
        ) from error
    if len(clients) > request.slurmdbd_count and "database_in_use" not in request.allow:
        raise RefusedError(
            f"Another slurmdbd may be using the database {login.name} on {login.host}: its login is connected from "
            f"{', '.join(clients)}. For a drill, use a host with another name and its own database. If the other "
            'host is dead, add "database_in_use" to restore_allow.'
        )
    others: List[str] = []
    with contextlib.suppress(CommandError):
        others = sorted(set(history.clusters_in(database)) - {request.cluster})
    if others and not (request.is_drill or "other_clusters" in request.allow):
        raise RefusedError(other_clusters_in_words(others))
    return True


def _restore_files(server: BackupHost, request: RestoreRequest) -> None:
    """slurmdbd.conf is written first and in one step, so that it never names the backup's database."""
    part, path, saved = request.archives[names.SLURMDBD], server.path(_CONF), _saved_settings(server, request)
    target = _target(server, request, saved)
    if request.is_drill:
        write_conf(path, None, drill.slurmdbd_conf({**_other_keys(saved), **_storage_keys(target)}))
    else:
        text = saved_texts(server.staging("restore"), part, server.host.config_dir)[_CONF]
        restored = with_storage(text, saved, target)
        write_conf(path, None, restored, saved.get("slurmuser", "root"))
        own = {path} if restored == text else {path, server.path(".hpcops-slurmdbd.json")}
        files.restore_part(server.staging("restore"), part, server.host.config_dir, lambda name: name not in own)
    settings = server.settings(_CONF)
    log, user = settings.get("logfile"), SLURMDBD.user(settings)
    changes = folder_changes([os.path.dirname(log or "")], user) + logrotate_changes("slurmdbd", log)
    for change in changes + unit_changes(server.host.runner(), SLURMDBD, user):
        change.apply()


def _saved_settings(server: BackupHost, request: RestoreRequest) -> Dict[str, str]:
    if names.SLURMDBD not in request.archives:
        return {}
    texts = saved_texts(server.staging("restore"), request.archives[names.SLURMDBD], server.host.config_dir)
    if _CONF not in texts:
        raise RefusedError(f"The backup has no {server.path(_CONF)}. Set slurm_config_dir as it was on that host.")
    return read_plain_conf(server.path(_CONF), inlined(server.host.config_dir, texts, _CONF))


def _storage_keys(settings: Mapping[str, str]) -> Dict[str, str]:
    return {key: value for key, value in settings.items() if key.startswith("storage")}


def _other_keys(settings: Mapping[str, str]) -> Dict[str, str]:
    return {key: value for key, value in settings.items() if not key.startswith("storage")}
