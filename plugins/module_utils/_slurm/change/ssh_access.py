"""Changes who may log in to a node. A timer restores the old PAM stack unless a new connection confirms the new one."""

import os
import shutil
from typing import List, Optional

from ..._errors import RefusedError
from ..._files import write_atomically
from ..._runner import Runner
from ..host import pam_stack
from ..host.options import HostOptions
from ..host.package_manager import Repository
from ..host.packages import manager_for, this_family
from ..host.ssh_login import find_module, start_of, this_login

_PREVIOUS = "/etc/pam.d/.sshd.hpcops-previous"
_UNIT = "hpcops-ssh-undo"
# By the package that has slurmd.
_PACKAGES = {
    "slurmd": "libpam-slurm-adopt",
    "slurm-smd-slurmd": "slurm-smd-libpam-slurm-adopt",
    "slurm-slurmd": "slurm-pam_slurm",
}


def refusals(host: HostOptions, stack: Optional[str]) -> List[str]:
    """Return the reasons why logins cannot be restricted on this host."""
    runner = host.runner()
    if stack is None or not runner.find("sshd"):
        return [f"it has no sshd with a {pam_stack.PATH}. Install OpenSSH's server, or turn slurm_restrict_ssh off."]
    found = []
    if "usepam no" in runner.attempt(["sshd", "-T"]).stdout.splitlines():
        found.append("its sshd does not use PAM, so slurm_restrict_ssh would have no effect. Set UsePAM yes.")
    if pam_stack.has_sites_own(stack):
        found.append(f"{pam_stack.PATH} has {pam_stack.MODULE} already. Remove that line and its exceptions.")
    if not find_module(runner) and not host.manage_packages:
        found.append(f"it lacks {pam_stack.MODULE}. Install the module, or turn slurm_restrict_ssh off.")
    return found


def install_module(runner: Runner, package: str, repository: Optional[Repository]) -> bool:
    """Install the version that matches slurmd, so nothing is upgraded. `package` overrides the package name."""
    is_missing = not find_module(runner)
    if is_missing:
        manager = manager_for(runner, this_family() or "Debian", repository)
        owner = manager.owner(runner.find("slurmd") or "slurmd") or ""
        package, version = package or _PACKAGES.get(owner, ""), manager.installed().get(owner)
        if not package or not version or version not in manager.available([package]).get(package, []):
            raise RefusedError(
                f"It lacks {pam_stack.MODULE}, and {manager.name} has no package that matches slurmd. Install it, "
                "or name its package as pam_slurm_adopt in slurm_package_names."
            )
        manager.install([manager.pinned(package, version)])
    path = find_module(runner)
    lacking = (
        [line.split()[0] for line in runner.attempt(["ldd", path]).stdout.splitlines() if "not found" in line]
        if path
        else [pam_stack.MODULE]
    )
    if lacking:
        raise RefusedError(f"It lacks {', '.join(lacking)}, so not even a user with a job could log in. Install that.")
    return is_missing


def begin(runner: Runner, stack: str) -> int:
    """Install the stack and start the rollback timer. Only a connection after the returned time confirms it."""
    shutil.copy2(pam_stack.PATH, _PREVIOUS)
    timer = [f"--unit={_UNIT}", f"--on-active={runner.timeout:g}", "--timer-property=AccuracySec=1", "--collect"]
    runner.run(["systemd-run", *timer, runner.find("mv") or "/bin/mv", _PREVIOUS, os.path.realpath(pam_stack.PATH)])
    write_atomically(pam_stack.PATH, stack)
    return start_of(os.getpid())


def keep(runner: Runner, since: int, is_trial: bool) -> None:
    """Confirm the stack from a new connection. The stack of a trial is always rolled back."""
    login = this_login()
    _stop_timer(runner)
    is_confirmed = os.path.exists(_PREVIOUS) and not (login and login.started <= since)
    if is_trial or not is_confirmed:
        undo(runner)
    else:
        os.unlink(_PREVIOUS)
    if not is_confirmed:
        raise RefusedError(
            "No new connection has tried the new PAM stack in time, so the previous one is back. "
            "Use the connection plugin ssh, and raise slurm_timeout if the host is slow."
        )


def undo(runner: Runner) -> None:
    if os.path.exists(_PREVIOUS):
        _stop_timer(runner)
        os.replace(_PREVIOUS, os.path.realpath(pam_stack.PATH))


def _stop_timer(runner: Runner) -> None:
    runner.attempt(["systemctl", "stop", f"{_UNIT}.timer"])
