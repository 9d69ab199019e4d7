"""Makes sure that slurmctld's saved state is current. A restart and a rehearsal use only the saved state."""

import contextlib
import os
import time
from typing import Iterator, Sequence

from ..._errors import RefusedError
from ..client import SlurmClient
from ..host.effective_user import as_owner_of
from ..host.state_folder import state_file_status, wait_until_saved
from ..trial.saved_state import STATE_FILES

# slurmctld saves at most once in this many seconds.
_SAVE_INTERVAL = 5
_LONGEST_WAIT = 30


def check_room(state_dir: str) -> None:
    """Check for free space, because slurmctld writes each new state file before it removes the old one."""
    needed = max((size for size, _ in state_file_status(state_dir, STATE_FILES).values()), default=0)
    with as_owner_of(state_dir):
        disk = os.statvfs(state_dir)
    free = disk.f_bavail * disk.f_frsize
    if disk.f_flag & os.ST_RDONLY:
        raise _cannot_save(state_dir, "its file system is read-only")
    if (disk.f_blocks and free <= needed) or (disk.f_files and not disk.f_favail):
        raise _cannot_save(state_dir, f"its disk is full ({free:,} bytes and {disk.f_favail:,} files are free)")


def has_just_saved(state_dir: str) -> bool:
    _, modified = state_file_status(state_dir, ["job_state"]).get("job_state", (0, 0.0))
    return 0 <= time.time() - modified < _SAVE_INTERVAL


def save(slurm: SlurmClient, state_dir: str, names: Sequence[str], timeout: float) -> None:
    """Ask slurmctld to save these files, and wait until it has written them."""
    with while_it_saves(slurm, state_dir, names, timeout):
        pass


@contextlib.contextmanager
def while_it_saves(slurm: SlurmClient, state_dir: str, names: Sequence[str], timeout: float) -> Iterator[None]:
    before, seconds = state_file_status(state_dir, names), min(timeout, _LONGEST_WAIT)
    for name in names:
        slurm.ask_to_save(name)
    yield
    if not wait_until_saved(state_dir, names, before, seconds):
        raise _cannot_save(state_dir, f"it did not write {' and '.join(names)} within {seconds:g} seconds")


def _cannot_save(state_dir: str, cause: str) -> RefusedError:
    return RefusedError(
        f"slurmctld cannot save its state in {state_dir}: {cause}. A reconfigure or restart would load the last "
        "saved state, and lose all newer jobs and drains. Free some disk space there, and see slurmctld's log."
    )
