"""The cluster's lock: files on the primary controller that name the runs in progress.

One file names the run that holds the exclusive lock. Each run that holds a shared lock has a file of its own.
"""

import contextlib
import hashlib
import os
import threading
import time
from typing import Dict, Iterator, List, NamedTuple, Optional

from ..._errors import ClusterError
from ..._files import read_bytes, remove_file
from ..._mutex import mutex
from ..._stored_format import Document, StoredFormat
from .table import SHARED, rules_of

# The names of all the lock's files begin with this.
PREFIX = ".hpcops-lock"
FILE_NAME = f"{PREFIX}.json"
RENEWAL_SECONDS = 60.0


class PlaybookRun(NamedTuple):
    """One process of ansible-playbook, and the operation that it runs."""

    name: str  # its user, control node and process, for messages
    machine: str  # equal for two runs only if each can see the other's process
    process: str  # unique on that machine
    lease: int  # the seconds after its last renewal for which other machines must assume that the run is alive
    operation: str

    def is_same_process(self, other: "PlaybookRun") -> bool:
        return (self.machine, self.process) == (other.machine, other.process)


class Lock(NamedTuple):
    run: PlaybookRun
    taken_at: float
    renewed_at: float
    path: str = ""

    def as_dict(self) -> Dict[str, object]:
        return {**self.run._asdict(), "taken_at": self.taken_at, "renewed_at": self.renewed_at}


def _parse(data: Document) -> Lock:
    return Lock(
        PlaybookRun(*(data[name] for name in PlaybookRun._fields)), float(data["taken_at"]), float(data["renewed_at"])
    )


# Version 1 does not name the operation. All its holders had the exclusive lock, as site.yml does.
_FORMAT = StoredFormat(
    2,
    _parse,
    "Check that no other run is in progress, then remove the file.",
    {1: lambda data: {**data, "operation": "site"}},
)


def read_locks(folder: str) -> List[Lock]:
    # A user without root may have the right to open the folder's files, and not to list them.
    names = os.listdir(folder) if os.access(folder, os.R_OK) else [FILE_NAME]
    paths = (os.path.join(folder, name) for name in sorted(names) if name.startswith(PREFIX) and name.endswith(".json"))
    return [lock for lock in map(_read, paths) if lock]


@contextlib.contextmanager
def editing_locks(folder: str) -> Iterator[List[Lock]]:
    """The locks, which no other process changes until the block ends."""
    with mutex(os.path.join(folder, f"{PREFIX}.mutex")):
        yield read_locks(folder)


def write_lock(folder: str, run: PlaybookRun, taken_at: Optional[float] = None) -> None:
    """Call this inside `editing_locks`."""
    now = time.time()
    text = _FORMAT.dumps(Lock(run, taken_at or now, now).as_dict(), indent=None)
    # The file is overwritten in place, so that a full disk does not stop a renewal.
    with open(os.open(_path(folder, run), os.O_CREAT | os.O_WRONLY, 0o644), "wb", buffering=0) as file:
        # Playbooks that run without root read the file.
        os.fchmod(file.fileno(), 0o644)
        file.write(text.ljust(os.fstat(file.fileno()).st_size).encode())


def release_lock(folder: str, run: PlaybookRun) -> None:
    """An operation that runs inside another one, such as the backup of an upgrade, leaves that one's lock in place."""

    def is_own(lock: Lock) -> bool:
        return lock.run.is_same_process(run) and lock.run.operation == run.operation

    if any(map(is_own, read_locks(folder))):
        with editing_locks(folder) as locks:
            for lock in filter(is_own, locks):
                remove_file(lock.path)


@contextlib.contextmanager
def keeping_lock(folder: str, run: PlaybookRun) -> Iterator[None]:
    """Renew the run's lock while the block runs, however long that takes. Does nothing on a host without that lock."""
    has_ended = threading.Event()

    def renew_regularly() -> None:
        while not has_ended.wait(RENEWAL_SECONDS):
            # The block may briefly act as another user, and the next attempt then succeeds.
            with contextlib.suppress(ClusterError, OSError):
                _renew(folder, run)

    thread = threading.Thread(target=renew_regularly, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def _renew(folder: str, run: PlaybookRun) -> None:
    if any(lock.run.is_same_process(run) for lock in read_locks(folder)):
        with editing_locks(folder) as locks:
            for lock in locks:
                if lock.run.is_same_process(run):
                    write_lock(folder, lock.run, lock.taken_at)


def _path(folder: str, run: PlaybookRun) -> str:
    if rules_of(run.operation).lock != SHARED:
        return os.path.join(folder, FILE_NAME)
    digest = hashlib.sha256(f"{run.machine} {run.process}".encode()).hexdigest()[:12]
    return os.path.join(folder, f"{PREFIX}-{run.operation}-{digest}.json")


def _read(path: str) -> Optional[Lock]:
    try:
        content = read_bytes(path, 1)
    except ClusterError:
        # The holder may have released the lock since the folder was listed.
        if os.path.exists(path):
            raise
        return None
    return _FORMAT.loads(content, path)._replace(path=path) if content.strip() else None
