"""The steps of slurm_restrict_ssh. The PAM stack is tested before any file is written, and is activated last."""

from collections.abc import Iterator, Mapping

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host import pam_stack
from ...module_utils._slurm.host.ssh_login import policy_of
from .._planning.hosts import Surveyed
from .step import Observed, Step

_NAMES = {
    "check": "Check that logins can be restricted",
    "try": "Try the PAM stack with a new connection",
    "apply": "Change who may log in",
}


def differs(plan: Plan, name: str, host: Surveyed) -> bool:
    found = host.found.files.get(pam_stack.PATH) if host.options.manage_services else None
    is_wanted = name in plan.ssh_users and host.options.manage_services
    return (found and found.checksum) != (policy_of(plan.ssh_users[name]) if is_wanted else None)


def ssh_steps(step: str, observed: Observed, plan: Plan) -> Iterator[Step]:
    hosts: Mapping[str, Mapping[str, object]] = {
        name: {"restrict": name in plan.ssh_users, "users": plan.ssh_users.get(name, [])}
        for name, host in observed.hosts.items()
        if differs(plan, name, host) and (step == "apply" or name in plan.ssh_users)
    }
    if step != "try" or not observed.check_mode:
        yield Step(_NAMES[step], "ssh_access", hosts, {"step": step})
