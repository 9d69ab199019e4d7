"""Copies slurmctld's state from StateSaveLocation, without the job scripts."""

import contextlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Collection, Dict, Iterator, List, NamedTuple, Optional, Set

from ..host.effective_user import as_owner_of
from ..host.state_folder import open_state_files
from .account_cache import AccountCache
from .area import TrialArea

# Excludes the triggers, whose programs would run, the JWT key, and the messages queued for slurmdbd.
STATE_FILES = ("job_state", "node_state", "part_state", "resv_state", "front_end_state", "last_config_lite")
_USAGE_FILES = ("assoc_usage", "qos_usage", "priority_last_decay_ran")
# File systems limit the number of hard links to one file.
_MAX_LINKS = 1000
_THREADS = 4


class SavedState(NamedTuple):
    folder: str
    files: List[str]
    hash_folders: List[str]

    def copy_to(self, area: TrialArea, folder: str, accounts: Optional[AccountCache]) -> None:
        """Each slurmctld gets its own state files. The hash folders are shared."""
        os.mkdir(folder)
        os.chown(folder, area.isolation.uid, -1)
        for name in self.files if accounts else set(self.files).difference(_USAGE_FILES):
            os.chown(shutil.copy(f"{self.folder}/{name}", folder), area.isolation.uid, -1)
        for name, content in (accounts or {}).items():
            Path(folder, name).write_bytes(content)
            os.chown(f"{folder}/{name}", area.isolation.uid, -1)
        for name in self.hash_folders:
            os.symlink(f"{self.folder}/{name}", f"{folder}/{name}")


@contextlib.contextmanager
def saved_state(area: TrialArea, state_dir: str, only_jobs: Optional[Collection[str]] = None) -> Iterator[SavedState]:
    """Raises PermissionError if this user may not read the state. A missing folder is an empty state.

    With `only_jobs`, slurmctld fails all other pending batch jobs as it starts.
    """
    copy = SavedState(area.new_folder(), [], [])
    if not os.path.isdir(state_dir):
        yield copy
        return
    # List the job folders before and after opening the files, to include jobs that start or end meanwhile.
    folders = _job_folders(state_dir)
    with open_state_files(state_dir, lambda name: name in STATE_FILES or name in _USAGE_FILES) as files:
        for name, jobs in _job_folders(state_dir).items():
            folders.setdefault(name, set()).update(jobs)
        for name, source in files.items():
            with open(f"{copy.folder}/{name}", "wb") as target:
                shutil.copyfileobj(source, target)
    if only_jobs is not None:
        wanted = {f"job.{number}" for number in only_jobs}
        folders = {name: jobs & wanted for name, jobs in folders.items()}
    paths, entries = [f"{copy.folder}/{name}" for name in folders], [list(jobs) for jobs in folders.values()]
    # With many jobs, creating the entries takes as long as starting slurmctld.
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(_create_job_entries, paths, entries))
        try:
            yield copy._replace(files=list(files), hash_folders=list(folders))
        finally:
            list(pool.map(_remove_job_entries, paths, entries))


def _job_folders(state_dir: str) -> Dict[str, Set[str]]:
    with as_owner_of(state_dir):
        names = [name for name in os.listdir(state_dir) if name.startswith("hash.")]
        return {name: set(os.listdir(f"{state_dir}/{name}")) for name in names}


def _create_job_entries(folder: str, jobs: List[str]) -> None:
    """slurmctld fails a batch job that has no entry. It reads only the names, and links are fastest to create."""
    os.mkdir(folder)
    with _folder_descriptor(folder) as handle:
        for start in range(0, len(jobs), _MAX_LINKS):
            open(f"{folder}/{jobs[start]}", "wb").close()
            for job in jobs[start + 1 : start + _MAX_LINKS]:
                os.link(jobs[start], job, src_dir_fd=handle, dst_dir_fd=handle)
    # Read-only, so that one slurmctld cannot remove the entry of a job that the other still has.
    os.chmod(folder, 0o555)


def _remove_job_entries(folder: str, jobs: List[str]) -> None:
    os.chmod(folder, 0o700)
    with _folder_descriptor(folder) as handle:
        for job in jobs:
            os.unlink(job, dir_fd=handle)


@contextlib.contextmanager
def _folder_descriptor(folder: str) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield handle
    finally:
        os.close(handle)
