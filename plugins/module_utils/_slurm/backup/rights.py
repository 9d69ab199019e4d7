"""Acting as another user."""

import contextlib
import os
from typing import Iterator


@contextlib.contextmanager
def as_user(uid: int) -> Iterator[None]:
    """Only root can. Anybody else stays who they are."""
    if os.geteuid() or not uid:
        yield
        return
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
