"""The steps of slurm_restrict_ssh. The PAM stack is tested before any file is written, and is activated last."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host import pam_stack
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.host.ssh_login import policy_of
from ...module_utils._slurm.site_steps import logins
from ...module_utils._waiting import wait_until
from .._engine.host import Host, StepError, call
from .._engine.steps import Step, writing
from .._planning.host_options import read_software
from .._planning.hosts import Surveyed
from .participants import Participants

_SPARE_SECONDS = 30


def differs(plan: Plan, name: str, host: Surveyed) -> bool:
    found = host.found.files.get(pam_stack.PATH) if host.options.manage_services else None
    is_wanted = name in plan.ssh_users and host.options.manage_services
    return (found and found.checksum) != (policy_of(plan.ssh_users[name]) if is_wanted else None)


def hosts_to_restrict(cluster: Participants) -> list[str]:
    plan = cluster.plan
    return [name for name, host in cluster.hosts.items() if name in plan.ssh_users and differs(plan, name, host)]


def try_stack(cluster: Participants) -> None:
    calls = {
        name: call(_change_stack, cluster.surveyed[name].options, cluster.plan.ssh_users[name], is_trial=True)
        for name in ([] if cluster.run.check_mode else hosts_to_restrict(cluster))
    }
    cluster.take_step(Step("Try the PAM stack with a new connection"), calls, is_vital=True)


def apply_stack(cluster: Participants, hosts: Mapping[str, Surveyed]) -> None:
    calls = {
        name: call(_change_stack, host.options, cluster.plan.ssh_users.get(name), is_trial=False)
        for name, host in hosts.items()
        if differs(cluster.plan, name, host)
    }
    cluster.take_step(writing("Change who may log in"), calls, is_vital=True)


def _change_stack(host: Host, options: HostOptions, users: Sequence[str] | None, is_trial: bool) -> None:
    """Write sshd's PAM stack, and verify with a new connection that Ansible can still log in."""

    def try_undo() -> bool:
        """Undo over the open connection. If it is lost, the host reverts the stack itself after slurm_timeout."""
        with contextlib.suppress(AnsibleConnectionFailure, StepError):
            host.run(logins.restore_stack, options)
            return True
        return False

    software = read_software(host.variables)
    package = software.package_names.get("pam_slurm_adopt", "")
    since = host.run(logins.write_stack, options, users, package, software.repository, is_trial)
    if since is None:
        return
    try:
        with _new_connection(host.connection):
            host.run(logins.keep_stack, options, since, is_trial)
        return
    except AnsibleConnectionFailure as error:
        cause = f"With the new PAM stack, Ansible cannot log in: {error}"
    except StepError as error:
        cause = str(error)
    is_restored = wait_until(try_undo, options.timeout + _SPARE_SECONDS, longest_pause=10)
    outcome = "The previous one is back." if is_restored else "THE HOST DOES NOT ANSWER. Root can still log in."
    raise RefusedError(f"{cause.strip().rstrip('.')}. {outcome} See sshd's log.")


@contextlib.contextmanager
def _new_connection(connection: Any) -> Iterator[None]:
    """The open connection is already authenticated, so it proves nothing. It stays open for the rollback."""
    if connection.transport != "ssh":
        connection.reset()
        yield
        return
    usual = connection.get_option("ssh_extra_args") or ""
    connection.set_option("ssh_extra_args", f"{usual} -S none")
    try:
        yield
    finally:
        connection.set_option("ssh_extra_args", usual)
