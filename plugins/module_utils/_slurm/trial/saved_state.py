"""A copy of what slurmctld has saved in StateSaveLocation, without the jobs' scripts."""

import contextlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO, Iterator, List, NamedTuple

from .area import TrialArea

# Not the triggers, whose programs would run, nor the JWT key or what is waiting to go to slurmdbd.
STATE_FILES = ("job_state", "node_state", "part_state", "resv_state", "front_end_state", "last_config_lite")
# File systems have a limit.
_LINKS_TO_A_FILE = 1000
_THREADS = 4


class SavedState(NamedTuple):
    folder: str
    files: List[str]
    hash_folders: List[str]

    def copy_to(self, area: TrialArea, folder: str) -> None:
        """Each slurmctld needs its own files, and they can share the rest."""
        os.mkdir(folder)
        os.chown(folder, area.isolation.uid, -1)
        for name in self.files:
            os.chown(shutil.copy(f"{self.folder}/{name}", folder), area.isolation.uid, -1)
        for name in self.hash_folders:
            os.symlink(f"{self.folder}/{name}", f"{folder}/{name}")


@contextlib.contextmanager
def as_owner_of(folder: str) -> Iterator[None]:
    """NFS commonly gives root no rights."""
    owner = os.stat(folder).st_uid if os.geteuid() == 0 and os.path.isdir(folder) else 0
    if not owner:
        yield
        return
    os.seteuid(owner)
    try:
        yield
    finally:
        os.seteuid(0)


@contextlib.contextmanager
def saved_state(area: TrialArea, state_dir: str) -> Iterator[SavedState]:
    """Raises PermissionError if this user may not read it. A folder that does not exist is an empty state."""
    copy = SavedState(area.new_folder(), [], [])
    with contextlib.ExitStack() as opened:
        with as_owner_of(state_dir):
            names = os.listdir(state_dir) if os.path.isdir(state_dir) else []
            # The jobs' folders are listed before and after, so that none is missing of a job that comes or goes.
            folders = {name: set(os.listdir(f"{state_dir}/{name}")) for name in names if name.startswith("hash.")}
            files = {name: opened.enter_context(_open(state_dir, name)) for name in STATE_FILES if _has(names, name)}
            for name in os.listdir(state_dir) if names else ():
                if name.startswith("hash."):
                    folders.setdefault(name, set()).update(os.listdir(f"{state_dir}/{name}"))
        for name, source in files.items():
            with open(f"{copy.folder}/{name}", "wb") as target:
                shutil.copyfileobj(source, target)
    paths, entries = [f"{copy.folder}/{name}" for name in folders], [list(jobs) for jobs in folders.values()]
    # With many jobs, their entries take as long as slurmctld's start.
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(_make_entries, paths, entries))
        try:
            yield copy._replace(files=list(files), hash_folders=list(folders))
        finally:
            list(pool.map(_remove_entries, paths, entries))


def _make_entries(folder: str, jobs: List[str]) -> None:
    """slurmctld fails a batch job that has none. It reads only the names, and a link is the quickest name to make."""
    os.mkdir(folder)
    with _opened(folder) as handle:
        for start in range(0, len(jobs), _LINKS_TO_A_FILE):
            open(f"{folder}/{jobs[start]}", "wb").close()
            for job in jobs[start + 1 : start + _LINKS_TO_A_FILE]:
                os.link(jobs[start], job, src_dir_fd=handle, dst_dir_fd=handle)
    # Or one slurmctld would remove the entry of a job that the other still has.
    os.chmod(folder, 0o555)


def _remove_entries(folder: str, jobs: List[str]) -> None:
    os.chmod(folder, 0o700)
    with _opened(folder) as handle:
        for job in jobs:
            os.unlink(job, dir_fd=handle)


@contextlib.contextmanager
def _opened(folder: str) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield handle
    finally:
        os.close(handle)


def _has(names: List[str], name: str) -> bool:
    return name in names or f"{name}.old" in names


def _open(state_dir: str, name: str) -> BinaryIO:
    """During a save there is a moment with only the previous file, which slurmctld too would then read."""
    try:
        return open(f"{state_dir}/{name}", "rb")
    except FileNotFoundError:
        return open(f"{state_dir}/{name}.old", "rb")
