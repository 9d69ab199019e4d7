"""Switches the effective user, mostly because NFS often denies access to root (root_squash)."""

import contextlib
import os
from typing import ContextManager, Iterator


@contextlib.contextmanager
def as_user(uid: int) -> Iterator[None]:
    """Has no effect unless the effective user is root."""
    if os.geteuid() != 0 or uid == 0:
        yield
        return
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def as_owner_of(folder: str) -> ContextManager[None]:
    """Has no effect if the folder does not exist."""
    return as_user(os.stat(folder).st_uid if os.path.isdir(folder) else 0)
