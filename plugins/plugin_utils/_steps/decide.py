"""From the plan and what has been observed to the steps of one phase. It is pure: the role's YAML takes the steps."""

from collections.abc import Iterable, Iterator

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.results import Review
from ...module_utils._slurm.host.managed_file import RESTART_ALL
from .._planning.findings import by_finding
from .activating import activation_steps, finishing_steps, own_gres, stop_steps
from .preparing import network_steps, preparation_steps
from .scope import Scope
from .step import Observed, Step, each


def decide(phase: str, observed: Observed, plan: Plan, scope: Scope) -> list[Step]:
    """Raises if what has been observed forbids going on."""
    return [step for step in _steps(phase, observed, plan, scope) if not step.is_empty]


def warning_of_hosts_left_behind(observed: Observed, plan: Plan) -> str | None:
    pending = observed.review and observed.review.pending
    behind = fold([*observed.absent, *(expand(plan.left_out.hosts) if pending else ())])
    left = "Left" if pending else "Possibly left"
    return f"{left} with an older configuration, until a run reaches them: {behind}." if behind else None


def _steps(phase: str, observed: Observed, plan: Plan, scope: Scope) -> Iterable[Step]:
    if phase == "network":
        return network_steps(observed, plan)
    if phase == "prepare":
        check = Step("Compare the hosts with the plan", "check_host", each(scope.to_check))
        return [*preparation_steps(observed, plan), check]
    if not observed.review:
        return _review_steps(observed)
    if phase == "write":
        return _writing_steps(observed, scope, observed.review)
    if phase == "stop":
        return stop_steps(observed, observed.review)
    if phase == "activate":
        return activation_steps(observed, plan, observed.review)
    return finishing_steps(observed, plan, observed.review)


def _review_steps(observed: Observed) -> Iterator[Step]:
    if refusals := by_finding((host, result.refusals) for host, result in observed.checked.items()):
        raise RefusedError(" ".join(["Nothing was changed.", *refusals]))
    primary = observed.controllers[0]
    if primary in observed.hosts and observed.hosts[primary].options.manage_services:
        yield Step("Check the accounts, QOS and budgets", "check_accounts", each([primary]))
    yield Step("Check the change on the controller", "review", options={"own_gres": own_gres(observed)})


def _writing_steps(observed: Observed, scope: Scope, review: Review) -> Iterator[Step]:
    if review.pending and not scope.pending:
        raise RefusedError("The controller's files changed during this run. Run it again, and only one at a time.")
    hosts = observed.hosts
    databases = [name for name, host in hosts.items() if host.options.manages_slurmdbd]
    yield Step("Configure slurmdbd", "configure_slurmdbd", each(databases))
    primary = observed.controllers[0]
    if review.pending and primary in hosts and hosts[primary].options.manage_services and not observed.check_mode:
        options = {"slurm_conf": review.staged_conf}
        yield Step("Create the QOS and accounts that must exist first", "create_accounts", each([primary]), options)
    yield Step("Write the files of the hosts that need nothing else", "write_only_files", each(scope.to_write))
    differing = {name for name, result in observed.checked.items() if result.differs}
    # A daemon's pending action is noted with the files, also where they are shared and so already there.
    writers = [
        name for name, host in hosts.items() if name in differing or (review.pending and host.options.manage_services)
    ]
    yield Step("Write the hosts' files", "write_files", each(writers), {"restart_all": review.action == RESTART_ALL})
