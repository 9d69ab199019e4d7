"""Finds the SSH login that runs this module, and builds a PAM stack for sshd that still admits that user."""

import glob
import os
import pwd
from typing import NamedTuple, Optional, Sequence

from ..._runner import Runner
from . import pam_stack
from .files import read_text
from .managed_file import checksum

_MODULE_FOLDERS = ("/lib*/security", "/lib/*/security", "/usr/lib*/security", "/usr/lib/*/security")


class Login(NamedTuple):
    user: str
    started: int  # in ticks since the boot


def this_login() -> Optional[Login]:
    """Return None if Ansible did not connect through sshd."""
    pid = os.getpid()
    while pid > 1:
        name, _, fields = (read_text(f"/proc/{pid}/stat") or "").rpartition(")")
        if name.endswith(("(sshd", "(sshd-session")):
            uid = (read_text(f"/proc/{pid}/status") or "").partition("Uid:")[2].split()[0]
            return Login(pwd.getpwuid(int(uid)).pw_name, start_of(pid))
        pid = int(fields.split()[1]) if fields else 0
    return None


def start_of(pid: int) -> int:
    return int((read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()[19])


def find_module(runner: Runner) -> Optional[str]:
    """Return the path of pam_slurm_adopt. A Slurm installed under a prefix may have it under that prefix."""
    prefix = glob.escape(os.path.dirname(os.path.dirname(runner.find("slurmd") or "/usr/sbin/slurmd")))
    patterns = [f"{folder}/{pam_stack.MODULE}" for folder in (*_MODULE_FOLDERS, f"{prefix}/lib*/security")]
    return next((path for pattern in patterns for path in sorted(glob.glob(pattern))), None)


def wanted_stack(runner: Runner, stack: str, users: Optional[Sequence[str]]) -> str:
    """`users` is None where logins are not restricted."""
    if users is None:
        return pam_stack.unrestricted(stack)
    login, path = this_login(), find_module(runner)
    is_in_usual_folder = not path or path.startswith(("/lib", "/usr/lib"))
    return pam_stack.restricted(
        stack,
        users,
        login.user if login else "root",
        pam_stack.MODULE if is_in_usual_folder else str(path),
        lambda name: read_text(os.path.join(os.path.dirname(pam_stack.PATH), name)),
    )


def policy_of(users: Sequence[str]) -> str:
    return checksum(",".join(users))


def policy_in_force(runner: Runner) -> Optional[str]:
    """Return the policy's checksum, None if logins are not restricted, or "" if the stack needs rewriting."""
    stack = read_text(pam_stack.PATH) or ""
    users = pam_stack.users_in(stack)
    if users is None:
        return None
    return policy_of(users) if find_module(runner) and wanted_stack(runner, stack, users) == stack else ""
