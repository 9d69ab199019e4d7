"""Finds StateSaveLocation, and reads it as its owner."""

import contextlib
import os
from typing import BinaryIO, Callable, Dict, Iterator, List, Mapping, NamedTuple, Sequence

from ..._errors import RefusedError
from ..._waiting import wait_until
from .effective_user import as_owner_of

_SETTLING_SECONDS = 10


class FileStatus(NamedTuple):
    size: int
    modified: float


class _Source(NamedTuple):
    name: str
    inode: int


def state_dir_in(settings: Mapping[str, str]) -> str:
    return settings.get("statesavelocation", "/var/spool")


def has_state(state_dir: str) -> bool:
    with as_owner_of(state_dir):
        return any(os.path.exists(os.path.join(state_dir, name)) for name in ("job_state", "job_state.old"))


def list_state_folder(state_dir: str, subfolder: str = "") -> List[str]:
    """A missing folder counts as empty."""
    path = os.path.join(state_dir, subfolder)
    with as_owner_of(state_dir):
        return sorted(os.listdir(path)) if os.path.isdir(path) else []


def state_file_status(state_dir: str, names: Sequence[str]) -> Dict[str, FileStatus]:
    """A file that does not exist is left out."""
    found = {}
    for name in names:
        with as_owner_of(state_dir), contextlib.suppress(FileNotFoundError):
            status = os.stat(os.path.join(state_dir, name))
            found[name] = FileStatus(status.st_size, status.st_mtime)
    return found


def wait_until_saved(state_dir: str, names: Sequence[str], before: Mapping[str, FileStatus], seconds: float) -> bool:
    """Return whether slurmctld wrote all these files in time. `before` is their earlier `state_file_status`."""

    def are_saved() -> bool:
        now = state_file_status(state_dir, names)
        return all(name in now and now[name] != before.get(name) for name in names)

    return wait_until(are_saved, seconds, longest_pause=0.05)


def open_state_file(state_dir: str, name: str) -> BinaryIO:
    with as_owner_of(state_dir):
        return open(os.path.join(state_dir, name), "rb")


@contextlib.contextmanager
def open_state_files(state_dir: str, is_wanted: Callable[[str], bool]) -> Iterator[Dict[str, BinaryIO]]:
    """Open the wanted top-level files, and retry if slurmctld replaced one meanwhile. An open file never changes."""
    files: Dict[str, BinaryIO] = {}
    with contextlib.ExitStack() as opened:

        def open_all() -> bool:
            opened.close()
            files.clear()
            sources = _sources(state_dir, is_wanted)
            with contextlib.suppress(FileNotFoundError):
                for name, source in sources.items():
                    files[name] = opened.enter_context(open_state_file(state_dir, source.name))
                return sources == _sources(state_dir, is_wanted)
            return False

        if not wait_until(open_all, _SETTLING_SECONDS):
            raise RefusedError(f"The files in {state_dir} kept changing while they were being opened. Try again.")
        yield files


def _sources(state_dir: str, is_wanted: Callable[[str], bool]) -> Dict[str, _Source]:
    """During a save, only the .old file exists for a moment. Like slurmctld, use it in place of the missing file."""
    with as_owner_of(state_dir):
        found = [_Source(entry.name, entry.inode()) for entry in os.scandir(state_dir) if entry.is_file()]
    sources = {file.name: file for file in found if is_wanted(file.name)}
    for file in found:
        name, suffix = os.path.splitext(file.name)
        if suffix == ".old" and is_wanted(name) and not is_wanted(file.name):
            sources.setdefault(name, file)
    return sources
