"""Writes slurmdbd.conf, and starts or restarts slurmdbd."""

import os
import pwd
import re
import socket
from typing import Dict, List, Mapping, NamedTuple, Optional

from ..._errors import CommandError, InputError, RefusedError
from ..._files import write_atomically
from ..._runner import Runner
from ..conf.keys import spelt
from ..conf.lines import read_plain_conf, written
from ..daemons.slurmdbd import SLURMDBD
from ..host.changes import HostChange
from ..host.database import address_of
from ..host.file_records import FileRecords, shared_records
from ..host.files import HEADER, diff, keep_copy, lacks_header, make_folder, read_text
from ..host.folders import folder_changes
from ..host.hand_edits import keep_edited, warning_of_edit
from ..host.logrotate import logrotate_changes
from ..host.managed_file import ManagedFile
from ..host.mariadb import mariadb_changes
from ..host.services import Service, listens
from ..host.units import unit_changes
from .allow import Allowed

_MANIFEST = ".hpcops-slurmdbd.json"


class SlurmdbdOptions(NamedTuple):
    config_dir: str
    lines: List[str]  # without the password
    password: Optional[str]
    adopt: bool
    manage_services: bool
    allowed: Allowed


class SlurmdbdResult(NamedTuple):
    changes: List[str]  # the changes other than to slurmdbd.conf
    diff: List[Dict[str, str]]
    notes: List[str]


def converge(runner: Runner, options: SlurmdbdOptions, check_mode: bool) -> SlurmdbdResult:
    path = os.path.join(options.config_dir, "slurmdbd.conf")
    current = read_text(path)
    old = read_plain_conf(path, current or "")
    notes = []
    if lacks_header(current) and not options.adopt:
        # The file sets how long the history is kept, so only explicit settings from the site may replace it.
        notes.append(f"{path} is not ours and is left alone. To manage it, set slurmdbd_config and slurm_adopt.")
        text, changes = current or "", []
        wants_jwt = "jwt" in read_plain_conf(path, _text(options.lines, None)).get("authalttypes", "")
        if wants_jwt and "jwt" not in old.get("authalttypes", ""):
            notes.append("To accept tokens, slurmdbd.conf needs AuthAltTypes=auth/jwt and the controller's jwt_key.")
    else:
        text = _text(options.lines, options.password or old.get("storagepass"))
        if old and not options.allowed.covers("database"):
            _refuse_moves(old, read_plain_conf(path, text))
        _refuse_missing_archive(old, read_plain_conf(path, text))
        changes = _changes(runner, read_plain_conf(path, text), options.manage_services, check_mode)
        manifest = shared_records(options.config_dir, _MANIFEST)
        if manifest.by_name and current not in (None, text) and _may_be_edited(manifest, current):
            notes.append(warning_of_edit(socket.gethostname(), path, current or "", text))

    settings = read_plain_conf(path, text)
    if options.manage_services:
        changes += unit_changes(runner, SLURMDBD, SLURMDBD.user(settings))
    service = Service(runner, "slurmdbd", settings.get("logfile"))
    step = _needed_action(service, settings != old) if options.manage_services else None
    if not check_mode:
        for change in changes:
            change.apply()
        if step == "restart":
            service.mark_pending(step)
        if text != current:
            write_conf(path, current, text)
        if step:
            _start_or_roll_back(service, step, path, text, current)
    done = [change.description for change in changes] + ([f"{step} slurmdbd"] if step else [])
    return SlurmdbdResult(done, [diff(path, current, text)] if text != current else [], notes)


def _text(lines: List[str], password: Optional[str]) -> str:
    if password and re.search(r'[\x00-\x1f"#]', password):
        raise InputError(
            "slurmdbd.conf cannot hold a password with a #, a double quote or a line break. Choose another."
        )
    return "\n".join([HEADER, *lines, *([f"StoragePass={written(password)}"] if password else [])]) + "\n"


def _refuse_moves(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for key, value in address_of(new).items():
        if address_of(old)[key] != value:
            raise RefusedError(
                f"{spelt(key)} would change from {address_of(old)[key]} to {value}, which leaves the "
                'accounts and their history behind. Move the database first, then add "database" to slurm_allow.'
            )
    if old.get("storagepass") != new.get("storagepass"):
        raise RefusedError(
            "The database password differs from the one in use, which is never replaced. Correct slurmdbd_password; "
            'or change it in the database first, then add "database" to slurm_allow.'
        )


def _refuse_missing_archive(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    """slurmdbd does not start without the folder or the script. The run creates only the folder of the log."""
    for key, exists in (("archivedir", os.path.isdir), ("archivescript", os.path.isfile)):
        path = new.get(key)
        if path and path not in (old.get(key), os.path.dirname(new.get("logfile", ""))) and not exists(path):
            raise RefusedError(f"{spelt(key)} is {path}, which does not exist, so slurmdbd would not start. Create it.")


def _changes(runner: Runner, settings: Mapping[str, str], start: bool, check_mode: bool) -> List[HostChange]:
    log, user = settings.get("logfile"), settings.get("slurmuser", "root")
    changes = folder_changes([os.path.dirname(log or "")], user) + logrotate_changes("slurmdbd", log)
    local = settings.get("storagehost", "localhost") == "localhost"
    # In check mode on a new host, MariaDB is not installed yet and cannot be queried.
    if local and (runner.find("slurmdbd") or not check_mode):
        database = address_of(settings)["storageloc"]
        changes += mariadb_changes(
            runner, database, settings.get("storageuser", user), settings.get("storagepass"), start
        )
    return changes


def _needed_action(service: Service, changed: bool) -> Optional[str]:
    if not service.is_active():
        return "start"
    return "restart" if changed or service.pending_action() != "none" else None


def _may_be_edited(manifest: FileRecords, text: Optional[str]) -> bool:
    return bool(text) and not lacks_header(text) and not manifest.has("slurmdbd.conf", text or "")


def write_conf(path: str, current: Optional[str], text: str, owner: str = "") -> None:
    """slurmdbd refuses the file unless only its own user can read it. Give `owner` if an included file is missing."""
    user = pwd.getpwnam(owner or read_plain_conf(path, text).get("slurmuser", "root"))
    make_folder(os.path.dirname(path))
    if current and lacks_header(current):
        keep_copy(path, current, private=True)
    manifest = shared_records(os.path.dirname(path), _MANIFEST)
    if current and _may_be_edited(manifest, current):
        keep_edited(path, current, private=True)
    manifest.add([ManagedFile("slurmdbd.conf", text, secret=True)])
    write_atomically(path, text, 0o600, (user.pw_uid, user.pw_gid))


def _start_or_roll_back(service: Service, step: str, path: str, text: str, previous: Optional[str]) -> None:
    try:
        service.do(step)
        service.wait_until_healthy(lambda: _listens(read_plain_conf(path, text)))
    except CommandError as error:
        if step != "restart" or previous in (None, text):
            raise
        write_conf(path, None, previous or "")
        _start_or_roll_back(service, step, path, previous or "", None)
        raise CommandError(f"{error} The previous slurmdbd.conf is back, and slurmdbd runs on it.") from error
    service.clear_pending()


def _listens(settings: Mapping[str, str]) -> bool:
    """slurmdbd opens its port after it connects to the database. A backup opens it only when it takes over."""
    if settings.get("dbdbackuphost") == socket.gethostname().partition(".")[0]:
        return True
    return listens(int(settings.get("dbdport", "6819")))
