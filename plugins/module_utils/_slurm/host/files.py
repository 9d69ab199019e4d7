"""Reads, backs up and diffs the files that the collection writes."""

import contextlib
import os
import stat
from typing import Dict, Iterator, Optional, Sequence

from ..._files import read_bytes, write_atomically
from ..conf.secrets import without_secrets

_SIGNATURE = "# Written by hpcops.cluster."
HEADER = f"{_SIGNATURE} Change the inventory, not this file: the next run replaces it."
COPY_SUFFIX = ".before-hpcops"
# The same limit as in conf/lines.py. Importing that module would make every survey compile the parser.
_MAX_MIB = 32


def read_text(path: str, limit_mib: int = _MAX_MIB) -> Optional[str]:
    return read_bytes(path, limit_mib).decode("utf-8", "surrogateescape") if os.path.exists(path) else None


def lacks_header(text: Optional[str]) -> bool:
    """Whether the text is not empty and lacks the collection's header."""
    return bool(text and text.strip()) and not str(text).startswith(_SIGNATURE)


def copy_path(path: str, suffix: str) -> str:
    """The copy of a program is hidden. Otherwise a glob such as prolog.d/* would match it and drain the node."""
    folder, name = os.path.split(path)
    prefix = "." if os.stat(path).st_mode & 0o111 else ""
    return os.path.join(folder, prefix + name + suffix)


def keep_copy(path: str, text: str, private: bool = False, suffix: str = COPY_SUFFIX) -> str:
    """Back up the file with no wider permissions, and return the copy's path. Earlier backups are kept."""
    copy, number = copy_path(path, suffix), 1
    while read_text(copy) not in (None, text):
        number += 1
        copy = f"{copy_path(path, suffix)}.{number}"
    write_atomically(copy, text, 0o644 if os.stat(path).st_mode & stat.S_IROTH and not private else 0o600)
    return copy


def is_under(path: str, folders: Sequence[str]) -> bool:
    """Whether the path is one of the folders, or is inside one."""
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


@contextlib.contextmanager
def readable_by_all() -> Iterator[None]:
    """Ignore this run's umask, because every user must be able to read Slurm's files."""
    mask = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(mask)


def make_folder(path: str) -> None:
    with readable_by_all():
        os.makedirs(path, exist_ok=True)


def diff(path: str, before: Optional[str], after: Optional[str]) -> Dict[str, str]:
    """Return a diff in Ansible's format, without passwords."""
    return {"before_header": path, "after_header": path, "before": masked(before), "after": masked(after)}


def masked(text: Optional[str]) -> str:
    return without_secrets((text or "").encode("utf-8", "replace").decode())
