"""The mode, owner and group of a managed file."""

import contextlib
import functools
import grp
import os
import pwd
import stat
from typing import Iterable, List, Optional, Tuple

from ..._errors import InputError
from .changes import HostChange
from .managed_file import ManagedFile


def mode_of(path: str) -> Optional[int]:
    return stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None


def ids_of(file: ManagedFile, path: str) -> Optional[Tuple[int, int]]:
    """Return the uid and gid, or None if the file sets neither. An unset owner or group stays unchanged."""
    if not file.owner and not file.group:
        return None
    uid, gid = (os.stat(path).st_uid, os.stat(path).st_gid) if os.path.exists(path) else (os.geteuid(), os.getegid())
    try:
        if file.owner:
            uid = int(file.owner) if file.owner.isdecimal() else pwd.getpwnam(file.owner).pw_uid
        if file.group:
            gid = int(file.group) if file.group.isdecimal() else grp.getgrnam(file.group).gr_gid
    except KeyError as error:
        raise InputError(
            f"{path} must belong to {_names(file)}, and this host has no such user or group. Create it first."
        ) from error
    return uid, gid


def ids_of_user(name: str, owned: str) -> Tuple[int, int]:
    """Return the user's uid and primary gid. `owned` says in the error what the user must own."""
    try:
        user = pwd.getpwnam(name)
    except KeyError as error:
        raise InputError(f"The user {name}, who must own {owned}, does not exist here. Create the user.") from error
    return user.pw_uid, user.pw_gid


@functools.lru_cache(maxsize=None)
def owner_names(uid: int, gid: int) -> Tuple[str, str]:
    """Return the names of the user and the group. An unknown id gives an empty name."""
    user = group = ""
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    with contextlib.suppress(KeyError):
        group = grp.getgrgid(gid).gr_name
    return user, group


def unknown_owners(folder: str, files: Iterable[ManagedFile]) -> List[str]:
    refusals = []
    for file in files:
        try:
            ids_of(file, os.path.join(folder, file.name))
        except InputError as error:
            refusals.append(str(error))
    return refusals


def permission_changes(folder: str, files: Iterable[ManagedFile]) -> List[HostChange]:
    """Skip files that do not exist, and files whose owner or group does not exist."""
    changes = []
    for file in files:
        path = os.path.join(folder, file.name)
        if not os.path.exists(path) or unknown_owners(folder, [file]):
            continue
        ids = ids_of(file, path)
        if ids and ids != (os.stat(path).st_uid, os.stat(path).st_gid):
            changes.append(HostChange(f"chown {_names(file)} {path}", functools.partial(os.chown, path, *ids)))
        if file.mode is not None and mode_of(path) != file.mode:
            changes.append(HostChange(f"chmod {file.mode:04o} {path}", functools.partial(os.chmod, path, file.mode)))
    return changes


def _names(file: ManagedFile) -> str:
    return f"{file.owner}:{file.group}".rstrip(":")
