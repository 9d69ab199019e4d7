"""This run of ansible-playbook, as the cluster's lock names it."""

import contextlib
import getpass
import multiprocessing
import os
import socket
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ansible.utils.display import Display

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.operations.admission import Busy, Claim
from ...module_utils._slurm.operations.lock import PlaybookRun

LEASE_SECONDS = 600
_SECONDS_BETWEEN_ATTEMPTS = 2

T = TypeVar("T")


def this_run(operation: str, extra_lease: int = 0) -> PlaybookRun:
    pid, job = _playbook_pid(), os.environ.get("JOB_ID") if "AWX_HOST" in os.environ else None
    name = f"AWX job {job}" if job else f"{_user()}@{socket.gethostname()}, process {pid}"
    return PlaybookRun(name, _machine(), _process(pid) or str(pid), LEASE_SECONDS + extra_lease, operation)


def claim_of(run: PlaybookRun, holders: Iterable[PlaybookRun]) -> Claim:
    """The claim names those `holders` that ran on this machine and have ended."""
    here = (holder.process for holder in holders if holder.machine == run.machine)
    return Claim(run, sorted(set(filter(_has_ended, here))))


def when_admitted(run: PlaybookRun, attempt: Callable[[Claim], Busy | T], holders: set[PlaybookRun]) -> T:
    """Attempt again while the obstacle is a run that has ended or is awaited. `holders` collects the runs met."""
    announced = None
    while True:
        claim = claim_of(run, holders)
        result = attempt(claim)
        if not isinstance(result, Busy):
            return result
        holders.add(result.holder)
        if claim_of(run, holders) != claim:
            continue
        if not result.waits:
            raise RefusedError(result.message)
        if announced != result.holder.name:
            announced = result.holder.name
            Display().display(f"Waiting for another run to finish changing the cluster: {announced}")
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)


def exit_if_killed() -> None:
    """A worker may outlive ansible-playbook. It must start no further step, since the next run takes over the lock."""
    if _process(_playbook_pid()) is None:
        raise SystemExit(1)


def _playbook_pid() -> int:
    """Ansible runs each task in a worker process of ansible-playbook."""
    parent = multiprocessing.parent_process()
    return parent.pid if parent and parent.pid else os.getpid()


def _has_ended(process: str) -> bool:
    pid = process.partition(":")[0]
    # If /proc hides other users' processes, only the id is known, and the run must be assumed to be alive.
    return _process(int(pid)) not in (process, pid)


def _user() -> str:
    # A container may run as an id that has no name.
    with contextlib.suppress(KeyError, OSError):
        return getpass.getuser()
    return str(os.getuid())


def _machine() -> str:
    """Containers share a kernel, and may share a name."""
    with contextlib.suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _process(pid: int) -> str | None:
    """Its id with its start time, since ids are used again. None if it has ended."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return None
    except PermissionError:
        pass
    with contextlib.suppress(OSError):
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if state == "Z" else f"{pid}:{fields[18]}"
    return str(pid)
