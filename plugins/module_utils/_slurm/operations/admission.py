"""Whether a run may start or continue its operation, given the other runs and the unfinished operations."""

import math
import os
import time
from typing import Any, Dict, List, Mapping, NamedTuple, Sequence

from ..._errors import RefusedError
from ..._files import remove_file
from ..host.files import make_folder
from .lock import Lock, Run, editing_locks, read_locks, write_lock
from .table import NO_LOCK, OPERATIONS, PROCEEDS, SHARED, WAITS, beside_running
from .unfinished import how_to_finish


class Claim(NamedTuple):
    """A run, and the other processes of its machine that it has seen to have ended."""

    run: Run
    ended: Sequence[str] = ()

    def as_dict(self) -> Dict[str, object]:
        return {"run": self.run._asdict(), "ended": list(self.ended)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Claim":
        return cls(Run(**data["run"]), data["ended"])


class BusyError(RefusedError):
    """Another run holds a lock. The control node checks whether that run is still alive."""

    def __init__(self, message: str, holder: Run, waits: bool) -> None:
        super().__init__(message)
        self.holder, self.waits = holder, waits

    def as_dict(self) -> Dict[str, object]:
        return {"message": str(self), "holder": self.holder._asdict(), "waits": self.waits}


def check_admission(folder: str, claim: Claim, manages_services: bool = True) -> None:
    """Raise unless the table lets the run proceed. This writes nothing and needs no root."""
    _refuse_if_busy(read_locks(folder), claim)
    _refuse_if_unfinished(folder, claim, manages_services)


def admit(folder: str, claim: Claim, manages_services: bool = True) -> None:
    """As `check_admission`, and then take or renew the operation's lock."""
    run, operation = claim.run, OPERATIONS[claim.run.operation]
    # A refused run must not even create the folder.
    check_admission(folder, claim, manages_services)
    if operation.lock == NO_LOCK or (operation.may_run_without_root and not os.access(folder, os.W_OK)):
        return
    make_folder(folder)
    with editing_locks(folder) as locks:
        _refuse_if_busy(locks, claim)
        for lock in locks:
            if not _is_alive(lock, claim):
                remove_file(lock.path)
        held = [lock for lock in locks if lock.run.is_same_process(run) and _is_same_kind(lock.run, run)]
        if held:
            # An operation that runs inside another one renews that one's lock.
            write_lock(folder, run._replace(operation=held[0].run.operation), held[0].taken_at)
        else:
            write_lock(folder, run)


def _is_same_kind(one: Run, other: Run) -> bool:
    return (OPERATIONS[one.operation].lock == SHARED) == (OPERATIONS[other.operation].lock == SHARED)


def _is_alive(lock: Lock, claim: Claim) -> bool:
    if lock.run.machine == claim.run.machine:
        return lock.run.process not in claim.ended
    return _seconds_left(lock) > 0


def _seconds_left(lock: Lock) -> float:
    return lock.renewed_at + lock.run.lease - time.time()


def _refuse_if_busy(locks: List[Lock], claim: Claim) -> None:
    others = [lock for lock in locks if _is_alive(lock, claim) and not lock.run.is_same_process(claim.run)]
    verdicts = [(beside_running(claim.run.operation, lock.run.operation), lock) for lock in others]
    for verdict, lock in verdicts:
        if verdict != PROCEEDS:
            raise BusyError(_describe(lock, claim), lock.run, verdict == WAITS)


def _refuse_if_unfinished(folder: str, claim: Claim, manages_services: bool) -> None:
    for operation in OPERATIONS[claim.run.operation].refused_by_unfinished:
        message = how_to_finish(operation, folder, manages_services)
        if message:
            raise RefusedError(message)


def _describe(lock: Lock, claim: Claim) -> str:
    since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(lock.taken_at))
    operation = OPERATIONS.get(lock.run.operation)
    message = (
        f"Another run is changing this cluster: {lock.run.name}, since {since}. "
        f"It runs {operation.playbook if operation else lock.run.operation}. Wait until that run has ended."
    )
    if lock.run.machine == claim.run.machine:
        return message
    minutes = math.ceil(_seconds_left(lock) / 60)
    return f"{message} If it was killed, its lock ends in {minutes} minutes; or remove {lock.path}."
