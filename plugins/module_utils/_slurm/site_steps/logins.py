"""The steps that restrict a node's SSH logins to users with a job, or remove the restriction."""

from typing import List, Optional, Sequence

from ..change import ssh_access
from ..host import pam_stack
from ..host.files import diff, read_text
from ..host.options import HostOptions
from ..host.package_manager import Repository
from ..host.ssh_login import wanted_stack
from ..operations.step import StepContext


def restriction_refusals(step: StepContext, host: HostOptions) -> List[str]:
    return list(ssh_access.refusals(host, read_text(pam_stack.PATH)))


def write_stack(
    step: StepContext,
    host: HostOptions,
    users: Optional[Sequence[str]],
    package: str,
    repository: Optional[Repository],
    is_trial: bool,
) -> Optional[int]:
    """`users` may always log in, and None removes the restriction. Return the time of the change, if there is one."""
    runner = host.runner()
    if not step.check_mode:
        # Undo any change that a killed run left behind.
        ssh_access.undo(runner)
        if users is not None and ssh_access.install_module(runner, package, repository):
            step.changes.append("install pam_slurm_adopt")
    stack = read_text(pam_stack.PATH) or ""
    wanted = wanted_stack(runner, stack, users)
    if wanted != stack and not is_trial:
        step.changes.append(f"write {pam_stack.PATH}")
        step.diffs.append(diff(pam_stack.PATH, stack, wanted))
    return ssh_access.begin(runner, wanted) if wanted != stack and not step.check_mode else None


def keep_stack(step: StepContext, host: HostOptions, since: int, is_trial: bool) -> None:
    """This step must arrive over a new connection. After a trial, it restores the previous stack."""
    ssh_access.keep(host.runner(), since, is_trial)


def restore_stack(step: StepContext, host: HostOptions) -> None:
    ssh_access.undo(host.runner())
