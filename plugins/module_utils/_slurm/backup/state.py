"""Packs StateSaveLocation while slurmctld runs, and restores it while slurmctld is stopped.

The top-level files, the job folders and the crontabs belong to Slurm. The default, /var/spool, holds much else.
"""

import contextlib
import os
import pwd
import re
import shutil
import stat
import struct
from typing import Callable, Iterator, List, Optional, Sequence

from ..._errors import InputError
from ..host.effective_user import as_owner_of, as_user
from ..host.state_folder import list_state_folder, open_state_file, open_state_files
from .archive import Archive, archiving, members
from .pieces import Piece, packing

_SLURMS_FOLDER = re.compile(r"hash\.[0-9]|crontab")
_TRANSIENT = re.compile(r".*\.(old|new)|heartbeat|core(\..*)?")
# job_state begins with this marker, the protocol version, the time, and the next job id.
_MARK = b"\0\0\0\x11PROTOCOL_VERSION\0"
_HEADER = struct.Struct(f">{len(_MARK)}sHQI")


def state_size(state_dir: str, with_scripts: bool = True) -> int:
    """Adds one disk block for each file."""
    size, folders = 0, _saved_folders(state_dir) if with_scripts else []
    for name in list_state_folder(state_dir):
        paths = [f"{state_dir}/{name}"]
        with as_owner_of(state_dir):
            if name in folders:
                paths = [f"{folder}/{file}" for folder, _, files in os.walk(paths[0]) for file in files]
            for path in paths:
                with contextlib.suppress(FileNotFoundError):
                    size += os.lstat(path).st_size + 4096
    return size


def pack_state(folder: str, name: str, state_dir: str, verbatim: bool = False) -> List[Piece]:
    """The job scripts are read last, because slurmctld writes a script before it saves the job.

    `verbatim` also packs the transient files, such as the .old versions.
    """
    with packing(folder, name) as packer, archiving(packer) as archive:
        with open_state_files(state_dir, lambda entry: verbatim or not _TRANSIENT.fullmatch(entry)) as files:
            for entry, file in files.items():
                archive.add_file(entry, file)
        for entry in _saved_folders(state_dir):
            _add_tree(archive, state_dir, entry)
    return packer.pieces()


def unpack_state(
    folder: str,
    pieces: Sequence[Piece],
    state_dir: str,
    with_scripts: bool = True,
    wanted: Callable[[str], bool] = lambda _: True,
) -> None:
    """An existing file stays. Without scripts, each script in the archive becomes an empty job folder."""
    owner = os.stat(state_dir).st_uid
    for member, content in members(folder, pieces):
        path = os.path.join(state_dir, member.name)
        if not wanted(member.name):
            continue
        if "/" in member.name and not with_scripts:
            if member.name.endswith("/script"):
                os.makedirs(os.path.dirname(path))
            continue
        with _as_user_and_group(owner):
            if not content:
                os.makedirs(path, 0o700, exist_ok=True)
            if not content or os.path.lexists(path):
                continue
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, member.mode & 0o777)
        with open(descriptor, "wb") as file:
            shutil.copyfileobj(content, file)


def clear_state(state_dir: str, wanted: Callable[[str], bool] = lambda _: True) -> None:
    for name in filter(wanted, list_state_folder(state_dir)):
        path = os.path.join(state_dir, name)
        with as_owner_of(state_dir):
            if _SLURMS_FOLDER.fullmatch(name):
                shutil.rmtree(path)
            elif os.path.isfile(path):
                os.unlink(path)


def next_job_id(state_dir: str) -> Optional[int]:
    """Return None if there is no readable state."""
    for name in ("job_state", "job_state.old"):
        with contextlib.suppress(FileNotFoundError), open_state_file(state_dir, name) as file:
            header = file.read(_HEADER.size)
            if len(header) == _HEADER.size and header.startswith(_MARK):
                return int(_HEADER.unpack(header)[-1])
    return None


def set_next_job_id(state_dir: str, number: int) -> None:
    """Setting FirstJobId instead would make slurm.conf differ from the nodes' copies and from the inventory."""
    if next_job_id(state_dir) is None:
        raise InputError(f"{state_dir}/job_state has an unknown format. Set FirstJobId to {number}.")
    with as_owner_of(state_dir), open(f"{state_dir}/job_state", "r+b") as file:
        os.pwrite(file.fileno(), struct.pack(">I", number), _HEADER.size - 4)


def _saved_folders(state_dir: str) -> List[str]:
    """A plugin or the site may keep more there. A folder that root owns is a mount, a snapshot or another program's."""
    names = list_state_folder(state_dir)
    with as_owner_of(state_dir):
        owner = os.stat(state_dir).st_uid if names else 0
        folders = [name for name in names if os.path.isdir(os.path.join(state_dir, name))]
        return [
            name
            for name in folders
            if _SLURMS_FOLDER.fullmatch(name) or 0 < owner == os.lstat(os.path.join(state_dir, name)).st_uid
        ]


def _add_tree(archive: Archive, state_dir: str, name: str) -> None:
    # slurmctld removes the folder of a job that it has forgotten.
    is_slurms = _SLURMS_FOLDER.fullmatch(name.partition("/")[0])
    with contextlib.suppress(FileNotFoundError, *(() if is_slurms else [PermissionError])):
        with as_owner_of(state_dir):
            status = (os.stat if is_slurms else os.lstat)(os.path.join(state_dir, name))
        if stat.S_ISDIR(status.st_mode):
            archive.add_folder(name, status)
            for inside in list_state_folder(state_dir, name):
                _add_tree(archive, state_dir, f"{name}/{inside}")
        elif stat.S_ISREG(status.st_mode):
            with open_state_file(state_dir, name) as file:
                archive.add_file(name, file)


@contextlib.contextmanager
def _as_user_and_group(uid: int) -> Iterator[None]:
    """Also switch the group, so that new files get the user's primary group."""
    group = os.getegid()
    if not os.geteuid():
        with contextlib.suppress(KeyError):
            os.setegid(pwd.getpwuid(uid).pw_gid)
    try:
        with as_user(uid):
            yield
    finally:
        os.setegid(group)
