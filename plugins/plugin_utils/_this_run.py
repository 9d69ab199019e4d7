"""This run of ansible-playbook, as the cluster's lock names it."""

import contextlib
import getpass
import os
import socket
from pathlib import Path

from ..module_utils._slurm.host.lock import Claim, Run

_LEASE_SECONDS, _SECONDS_A_HOST = 600, 2


def claim_of_this_run(holder: Run | None, hosts: int) -> Claim:
    """`holder` has the lock now. Call it from an action plugin, whose process ansible-playbook has forked."""
    pid, job = os.getppid(), os.environ.get("JOB_ID") if "AWX_HOST" in os.environ else None
    name = f"AWX job {job}" if job else f"{_user()}@{socket.gethostname()}, process {pid}"
    run = Run(name, _machine(), _process(pid) or str(pid), _LEASE_SECONDS + _SECONDS_A_HOST * hosts)
    if not holder or holder.machine != run.machine:
        return Claim(run)
    is_alive = _process(int(holder.process.partition(":")[0])) == holder.process
    return Claim(run, alive=holder.process) if is_alive else Claim(run, ended=holder.process)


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
