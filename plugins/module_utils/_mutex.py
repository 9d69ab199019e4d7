"""Letting one process at a time do something on a host."""

import contextlib
import fcntl
import os
from typing import Iterator

from ._files import remove_file


@contextlib.contextmanager
def mutex(path: str) -> Iterator[None]:
    """Wait until no other process is inside a block with this path. The file exists only while the block runs.

    Any user who can open a file can lock it and block everyone else, so only the owner may open this one.
    """
    while True:
        with open(os.open(path, os.O_CREAT | os.O_RDWR, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # If the previous holder has removed this file, another process may already hold a new one.
            if _is_still_at(path, file.fileno()):
                try:
                    yield
                finally:
                    remove_file(path)
                return


def _is_still_at(path: str, descriptor: int) -> bool:
    """The link count does not tell, because NFS renames a removed file for as long as it is open."""
    with contextlib.suppress(FileNotFoundError):
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    return False
