"""The variables of backup.yml and restore.yml."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.backup.server import BackupHost
from .._planning.host_options import read_paths
from .._planning.values import by_key, flag, whole_number

DEFAULT_DIR = "~/hpcops-backups"
# ansible-runner mounts its temporary folder here, in AWX and in ansible-navigator.
_RUNNER_DIR = "/runner/"


class Place(NamedTuple):
    host: str  # empty for the control node
    folder: str

    @property
    def host_in_words(self) -> str:
        return self.host or "the control node"


def read_place(variables: Mapping[str, object], groups: Mapping[str, Sequence[str]]) -> Place:
    host, folder = (
        str(variables.get("backup_host") or "").strip(),
        str(variables.get("backup_dir", DEFAULT_DIR) or "").strip(),
    )
    if not folder:
        raise InputError("backup_dir is empty. Give the folder of the backups.")
    if host and host != "localhost" and host not in groups["all"]:
        raise InputError(f"backup_host is {host}, which is not in the inventory. Add it, or correct the name.")
    if host in ("", "localhost") and _vanishes(folder):
        raise InputError(
            f"backup_dir is {folder}, on the disk of an execution environment, which vanishes with this run. "
            "Set backup_host, or a backup_dir that is mounted into the environment."
        )
    return Place("" if host == "localhost" else host, folder)


def read_words(variables: Mapping[str, object], name: str, choices: Sequence[str]) -> list[str]:
    """Accepts a list, or the single string that `-e` gives."""
    value = variables.get(name) or []
    items = value if isinstance(value, list) else [value]
    words = " ".join(map(str, items)).replace(",", " ").lower().split()
    if unknown := [word for word in words if word not in choices]:
        raise InputError(f"{name} has {unknown[0]!r}. Give any of {', '.join(choices)}.")
    return words


def read_storage(variables: Mapping[str, object]) -> dict[str, str]:
    """Return the keys of slurmdbd.conf by which the inventory names the database and its login."""
    given = {"storagepass": variables.get("slurmdbd_password")}
    given.update(by_key(variables.get("slurmdbd_config") or {}, "slurmdbd_config"))
    return {key: str(value) for key, value in given.items() if key.startswith("storage") and value}


def read_server(variables: Mapping[str, object], login_uid: int) -> BackupHost:
    work_dir, paths = str(variables.get("backup_work_dir") or "/var/tmp"), read_paths(variables)
    if not os.path.isabs(work_dir):
        raise InputError(f"backup_work_dir is {work_dir!r}. Give an absolute path.")
    manage_packages = flag(variables, "slurm_manage_packages", True)
    return BackupHost(
        host=paths._replace(config_dir=os.path.normpath(paths.config_dir), manage_packages=manage_packages),
        dump_timeout=whole_number(variables, "backup_timeout", " of seconds") or 86400,
        work_dir=work_dir,
        login_uid=login_uid,
    )


def _vanishes(folder: str) -> bool:
    if "AWX_HOST" not in os.environ and not os.environ.get("AWX_ISOLATED_DATA_DIR", "").startswith(_RUNNER_DIR):
        return False
    path = Path(folder).expanduser().resolve()
    mount = next(parent for parent in (path, *path.parents) if os.path.ismount(parent))
    return f"{mount}/" in ("//", _RUNNER_DIR)
