"""Creates the daemons' log and state folders."""

import functools
import os
import stat
from typing import List, Sequence

from .changes import HostChange
from .files import make_folder
from .permissions import ids_of_user


def folder_changes(paths: Sequence[str], owner: str) -> List[HostChange]:
    """A folder in use is not changed. SchedMD's packages create empty folders that only root can write."""
    changes = []
    for path in filter(None, dict.fromkeys(paths)):
        if not os.path.isdir(path):
            changes.append(HostChange(f"create {path}", functools.partial(_create, path, owner)))
        elif owner != "root" and _is_empty_and_root_only(path):
            changes.append(HostChange(f"give {path} to {owner}", functools.partial(_create, path, owner)))
    return changes


def _is_empty_and_root_only(path: str) -> bool:
    status = os.stat(path)
    root_only = status.st_uid == 0 and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return root_only and os.access(path, os.R_OK) and set(os.listdir(path)) <= {"lost+found"}


def _create(path: str, owner: str) -> None:
    ids = ids_of_user(owner, path)
    make_folder(path)
    os.chown(path, *ids)
