"""The folders that daemons log to and keep their state in."""

import functools
import os
import pwd
import stat
from typing import List, Sequence

from ..._errors import InputError
from .changes import HostChange
from .files import make_folder


def folder_changes(paths: Sequence[str], owner: str) -> List[HostChange]:
    """A folder that is in use is left as it is. SchedMD's packages bring empty ones that only root can write."""
    changes = []
    for path in filter(None, dict.fromkeys(paths)):
        if not os.path.isdir(path):
            changes.append(HostChange(f"create {path}", functools.partial(_create, path, owner)))
        elif owner != "root" and _is_roots_and_empty(path):
            changes.append(HostChange(f"give {path} to {owner}", functools.partial(_create, path, owner)))
    return changes


def _is_roots_and_empty(path: str) -> bool:
    status = os.stat(path)
    only_roots = status.st_uid == 0 and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return only_roots and os.access(path, os.R_OK) and set(os.listdir(path)) <= {"lost+found"}


def _create(path: str, owner: str) -> None:
    try:
        user = pwd.getpwnam(owner)
    except KeyError as error:
        raise InputError(f"The user {owner}, who must own {path}, does not exist here. Create it.") from error
    make_folder(path)
    os.chown(path, user.pw_uid, user.pw_gid)
