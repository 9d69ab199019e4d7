"""Whether a run may start or continue its operation, given the other runs and the unfinished operations."""

import math
import os
import time
from typing import Callable, List, NamedTuple, Sequence, TypeVar, Union

from ..._errors import RefusedError
from ..._files import remove_file
from ..host.files import make_folder
from .lock import Lock, PlaybookRun, editing_locks, read_locks, write_lock
from .progress import operations_in_progress, progress_path
from .table import NO_LOCK, PROCEEDS, SHARED, WAITS, beside_running, rules_of
from .unfinished import how_to_finish

Result = TypeVar("Result")


class Claim(NamedTuple):
    """A run, and the other processes of its machine that it has seen to have ended."""

    run: PlaybookRun
    ended: Sequence[str] = ()


class Busy(NamedTuple):
    """Another run holds a lock. The control node checks whether that run is still alive."""

    message: str
    holder: PlaybookRun
    waits: bool  # whether the operation waits for that run, and is not refused


class BusyError(RefusedError):
    def __init__(self, busy: Busy) -> None:
        super().__init__(busy.message)
        self.busy = busy


def busy_or_result(function: Callable[[], Result]) -> Union[Busy, Result]:
    try:
        return function()
    except BusyError as error:
        return error.busy


def check_admission(folder: str, claim: Claim, manages_services: bool = True) -> None:
    """Raise unless the table lets the run proceed. This writes nothing and needs no root."""
    _refuse_if_busy(read_locks(folder), claim)
    _refuse_if_unfinished(folder, claim, manages_services)


def admit(folder: str, claim: Claim, manages_services: bool = True) -> None:
    """As `check_admission`, and then take or renew the operation's lock."""
    run, operation = claim.run, rules_of(claim.run.operation)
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


def _is_same_kind(one: PlaybookRun, other: PlaybookRun) -> bool:
    return (rules_of(one.operation).lock == SHARED) == (rules_of(other.operation).lock == SHARED)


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
            raise BusyError(Busy(_describe(lock, claim), lock.run, verdict == WAITS))


def _refuse_if_unfinished(folder: str, claim: Claim, manages_services: bool) -> None:
    for operation in rules_of(claim.run.operation).refused_by_unfinished:
        message = how_to_finish(operation, folder, manages_services)
        if message:
            raise RefusedError(message)
    for operation in operations_in_progress(folder) if rules_of(claim.run.operation).lock != NO_LOCK else ():
        if operation != claim.run.operation:
            raise RefusedError(
                f"A run of {rules_of(operation).playbook} was interrupted. Run it again first. To abandon it, "
                f"remove {progress_path(folder, operation)}."
            )


def _describe(lock: Lock, claim: Claim) -> str:
    since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(lock.taken_at))
    message = (
        f"Another run is changing this cluster: {lock.run.name}, since {since}. "
        f"It runs {rules_of(lock.run.operation).playbook}. Wait until that run has ended."
    )
    if lock.run.machine == claim.run.machine:
        return message
    minutes = math.ceil(_seconds_left(lock) / 60)
    return f"{message} If it was killed, its lock ends in {minutes} minutes; or remove {lock.path}."
