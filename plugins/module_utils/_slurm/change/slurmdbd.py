"""slurmdbd.conf, and the daemon on it."""

import os
import pwd
import re
import socket
from typing import Any, Dict, List, Mapping, Optional

from ..._errors import CommandError, InputError, RefusedError
from ..._files import write_atomically
from ..._runner import Runner
from ..conf.keys import spelt
from ..conf.lines import read_plain_conf, written
from ..host import mariadb
from ..host.files import HEADER, diff, is_foreign, keep_copy, make_folder, read_text
from ..host.own_build import unit_chores
from ..host.services import Service
from ..host.surroundings import Chore, folder_chores, rotation_chores
from .allow import Allowed

# Slurm's defaults for the keys that say where the accounting history is.
_WHERE = {"storagehost": "localhost", "storageport": "3306", "storageloc": "slurm_acct_db"}


def converge(runner: Runner, options: Mapping[str, Any], allowed: Allowed, check_mode: bool) -> Dict[str, Any]:
    """`options` are those of the _slurmdbd module."""
    path = os.path.join(options["config_dir"], "slurmdbd.conf")
    current = read_text(path)
    old = read_plain_conf(path, current or "")
    notes = []
    if is_foreign(current) and not options["adopt"]:
        # It says how long the history is kept, so it is replaced only by settings that the site wrote down.
        notes.append(f"{path} is not ours and is left alone. To manage it, set slurmdbd_config and slurm_adopt.")
        text, chores = current or "", []
    else:
        text = _text(options["lines"], options["password"] or old.get("storagepass"))
        if old and not allowed.covers("database"):
            _refuse_moves(old, read_plain_conf(path, text))
        chores = _chores(runner, read_plain_conf(path, text), options["manage_services"], check_mode)

    settings = read_plain_conf(path, text)
    if options["manage_services"]:
        chores += unit_chores(runner, "slurmdbd", settings.get("slurmuser", "root"))
    service = Service(runner, "slurmdbd", settings.get("logfile"))
    step = _step(service, settings != old) if options["manage_services"] else None
    if not check_mode:
        for chore in chores:
            chore.do()
        if step == "restart":
            service.owe(step)
        if text != current:
            _write(path, current, text)
        if step:
            _run(service, step, path, text, current)
    return {
        "changed": bool(chores or step or text != current),
        "diff": diff(options["config_dir"], {"slurmdbd.conf": current}, {"slurmdbd.conf": text}),
        "chores": [chore.what for chore in chores] + ([f"{step} slurmdbd"] if step else []),
        "notes": notes,
    }


def _text(lines: List[str], password: Optional[str]) -> str:
    if password and re.search(r'[\x00-\x1f"#]', password):
        raise InputError(
            "slurmdbd.conf cannot hold a password with a #, a double quote or a line break. Choose another."
        )
    return "\n".join([HEADER, *lines, *([f"StoragePass={written(password)}"] if password else [])]) + "\n"


def _refuse_moves(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for key, default in _WHERE.items():
        if old.get(key, default) != new.get(key, default):
            raise RefusedError(
                f"{spelt(key)} would change from {old.get(key, default)} to {new.get(key, default)}, which leaves the "
                'accounts and their history behind. Move the database first, then add "database" to slurm_allow.'
            )
    if old.get("storagepass") != new.get("storagepass"):
        raise RefusedError(
            "The database password differs from the one in use, which is never replaced. Correct slurmdbd_password; "
            'or change it in the database first, then add "database" to slurm_allow.'
        )


def _chores(runner: Runner, settings: Mapping[str, str], start: bool, check_mode: bool) -> List[Chore]:
    log, user = settings.get("logfile"), settings.get("slurmuser", "root")
    chores = folder_chores([os.path.dirname(log or "")], user) + rotation_chores("slurmdbd", log)
    local = settings.get("storagehost", "localhost") == "localhost"
    # In check mode on a bare host, nothing has been installed to ask.
    if local and (runner.find("slurmdbd") or not check_mode):
        database = settings.get("storageloc", _WHERE["storageloc"])
        chores += mariadb.chores(
            runner, database, settings.get("storageuser", user), settings.get("storagepass"), start
        )
    return chores


def _step(service: Service, changed: bool) -> Optional[str]:
    if not service.is_active():
        return "start"
    return "restart" if changed or service.debt() != "none" else None


def _write(path: str, current: Optional[str], text: str) -> None:
    """slurmdbd refuses a file that is not its user's alone."""
    user = pwd.getpwnam(read_plain_conf(path, text).get("slurmuser", "root"))
    make_folder(os.path.dirname(path))
    if current and is_foreign(current):
        keep_copy(path, current, 0o600)
    write_atomically(path, text, 0o600, (user.pw_uid, user.pw_gid))


def _run(service: Service, step: str, path: str, text: str, previous: Optional[str]) -> None:
    try:
        service.do(step)
        service.wait_until_healthy(lambda: _listens(read_plain_conf(path, text)))
    except CommandError as error:
        if step != "restart" or previous in (None, text):
            raise
        _write(path, None, previous or "")
        _run(service, step, path, previous or "", None)
        raise CommandError(f"{error} The previous slurmdbd.conf is back, and slurmdbd runs on it.") from error
    service.settle()


def _listens(settings: Mapping[str, str]) -> bool:
    """slurmdbd opens its port once it has its database. A backup opens it only when it takes over."""
    if settings.get("dbdbackuphost") == socket.gethostname().partition(".")[0]:
        return True
    tables = "".join(read_text(f"/proc/net/{table}") or "" for table in ("tcp", "tcp6"))
    return bool(re.search(rf":{int(settings.get('dbdport', '6819')):04X} 0+:0000 0A ", tables))
