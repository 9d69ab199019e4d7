"""The munge key and service, with which Slurm's hosts authenticate each other."""

import hashlib
import os
import pwd
from typing import Optional

from ..._errors import InputError
from ..._files import read_bytes, write_atomically
from ..._runner import Runner
from .files import COPY_SUFFIX
from .services import Service

SERVICE, PROGRAM, PACKAGE = "munge", "munged", "munge"
KEY_PATH = "/etc/munge/munge.key"
_MIN_BYTES, _MAX_BYTES = 32, 1024


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def check_size(key: bytes) -> None:
    if len(key) < _MIN_BYTES:
        raise InputError(f"The munge key has {len(key)} bytes, and munge needs {_MIN_BYTES}. Make one with mungekey.")


def current_key() -> Optional[bytes]:
    return read_bytes(KEY_PATH, 1) if os.path.exists(KEY_PATH) else None


def install_key(runner: Runner, key: Optional[bytes], start: bool, check_mode: bool) -> bool:
    """Without `key`, the host keeps its existing key or gets a new one. Return whether anything changed."""
    current = current_key()
    wanted = key or current or os.urandom(_MAX_BYTES)
    check_size(wanted)
    service = Service(runner, SERVICE)
    step = None
    if start and not service.is_active():
        step = "start"
    elif start and (wanted != current or service.pending_action() != "none"):
        step = "restart"
    if wanted != current and not check_mode:
        user = pwd.getpwnam("munge")
        service.mark_pending("restart")
        for path, content in ((KEY_PATH + COPY_SUFFIX, current), (KEY_PATH, wanted)):
            if content:
                write_atomically(path, content.decode("utf-8", "surrogateescape"), 0o400, (user.pw_uid, user.pw_gid))
    if step and not check_mode:
        service.do(step)
        service.clear_pending()
    return wanted != current or step is not None
