"""The variables of backup.yml and restore.yml."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.backup.server import BackupHost
from .._planning.host_options import read_paths
from .._planning.values import flag, whole_number

DEFAULT_DIR = "~/hpcops-backups"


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
    if host in ("", "localhost") and folder == DEFAULT_DIR and "AWX_HOST" in os.environ:
        raise InputError("An AWX job's own disk vanishes. Set backup_host, or a backup_dir that is mounted into jobs.")
    return Place("" if host == "localhost" else host, folder)


def read_words(variables: Mapping[str, object], name: str, choices: Sequence[str]) -> list[str]:
    """Accepts a list, or the single string that `-e` gives."""
    value = variables.get(name) or []
    items = value if isinstance(value, list) else [value]
    words = " ".join(map(str, items)).replace(",", " ").lower().split()
    if unknown := [word for word in words if word not in choices]:
        raise InputError(f"{name} has {unknown[0]!r}. Give any of {', '.join(choices)}.")
    return words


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
