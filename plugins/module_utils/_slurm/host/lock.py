"""One run at a time on a cluster. The lock is a file on the primary controller, which names the run that has it."""

import contextlib
import fcntl
import json
import math
import os
import time
from typing import IO, Any, Dict, Iterator, Mapping, NamedTuple, Optional

from ..._errors import InputError, RefusedError
from .files import make_folder, read_text

FILE_NAME = ".hpcops-lock.json"
FORMAT_VERSION = 1


class Run(NamedTuple):
    """Of ansible-playbook."""

    name: str  # for people: its user, control node and process
    machine: str  # the same for two runs only if each can see the other's process
    process: str  # the same for no two runs on that machine
    lease: int  # for how many seconds after its last step on the primary another machine must take it to be alive


class Lock(NamedTuple):
    run: Run
    taken_at: float
    renewed_at: float


class Claim(NamedTuple):
    """A run, and what its machine knows of the run that had the lock when it began."""

    run: Run
    ended: str = ""  # that run's `process`, if it has ended
    alive: str = ""  # or if it has not

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "run": self.run._asdict()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Claim":
        return cls(Run(**data["run"]), data["ended"], data["alive"])


def read_lock(folder: str) -> Optional[Lock]:
    path = os.path.join(folder, FILE_NAME)
    return _parse(read_text(path) or "", path)


def check_lock(folder: str, claim: Claim) -> None:
    """Raises if another run has it."""
    _refuse_if_held(read_lock(folder), claim, folder)


def take_lock(folder: str, claim: Claim) -> None:
    """Or renew it."""
    make_folder(folder)
    with _opened(folder) as file:
        lock, now = _parse(file.read(), file.name), time.time()
        _refuse_if_held(lock, claim, folder)
        taken_at = lock.taken_at if lock and _is_same(lock.run, claim.run) else now
        document = {"format_version": FORMAT_VERSION, **claim.run._asdict(), "taken_at": taken_at, "renewed_at": now}
        # In place and in one write, since the kernel's lock is on this very file, and a full disk must not stop it.
        text = json.dumps(document).ljust(file.tell())
        os.pwrite(file.fileno(), text.encode(), 0)


def release_lock(folder: str, run: Run) -> None:
    if read_lock(folder):
        with _opened(folder) as file:
            lock = _parse(file.read(), file.name)
            if not lock or _is_same(lock.run, run):
                os.unlink(file.name)


@contextlib.contextmanager
def _opened(folder: str) -> Iterator[IO[str]]:
    path = os.path.join(folder, FILE_NAME)
    while True:
        with open(path, "r+", encoding="utf-8", opener=_or_create) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # Its holder may have removed it meanwhile.
            if os.fstat(file.fileno()).st_nlink:
                yield file
                return


def _or_create(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o644)


def _parse(text: str, path: str) -> Optional[Lock]:
    if not text.strip():
        return None
    try:
        data = json.loads(text)
        if data["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} is the lock of a later hpcops.cluster. Wait for that run, or remove the file.")
        return Lock(Run(*(data[name] for name in Run._fields)), float(data["taken_at"]), float(data["renewed_at"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Check that no other run is under way, then remove it.") from error


def _is_same(one: Run, other: Run) -> bool:
    return (one.machine, one.process) == (other.machine, other.process)


def _refuse_if_held(lock: Optional[Lock], claim: Claim, folder: str) -> None:
    if not lock or _is_same(lock.run, claim.run):
        return
    is_here, left = lock.run.machine == claim.run.machine, lock.renewed_at + lock.run.lease - time.time()
    if is_here and lock.run.process == claim.ended:
        return
    is_alive = is_here and lock.run.process == claim.alive
    if is_alive or left > 0:
        since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(lock.taken_at))
        path = os.path.join(folder, FILE_NAME)
        if_dead = f" If it was killed, its lock ends in {math.ceil(left / 60)} minutes; or remove {path}."
        raise RefusedError(
            f"Another run is changing this cluster: {lock.run.name}, since {since}. Wait until it has ended."
            + if_dead * (not is_here)
        )
