"""Choose the steps of one phase from the plan and the results so far. The role's tasks run the steps."""

from collections.abc import Iterable, Iterator

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.results import Review, problems_in_words
from ...module_utils._slurm.host.managed_file import NOTHING
from .._planning.findings import by_finding
from .activating import activation_steps, confirming_steps, finishing_steps, on_primary, rollback_steps, stop_steps
from .preparing import network_steps, preparation_steps
from .retiring import removal_review_steps, restart_retired_steps, retiring_steps, stop_retired_steps
from .scope import Scope
from .ssh_access import ssh_steps
from .step import Observed, Options, Step, each
from .surveyed_files import SurveyedFiles

_AFTER_WRITING = {
    "stop": stop_steps,
    "activate": activation_steps,
    "finish": finishing_steps,
    "confirm": confirming_steps,
}


def decide(phase: str, observed: Observed, plan: Plan, scope: Scope) -> list[Step]:
    """Raise an error if the results so far do not allow the run to continue."""
    return [step for step in _steps(phase, observed, plan, scope) if not step.is_empty]


def warning_of_hosts_left_behind(observed: Observed, plan: Plan) -> str | None:
    pending = observed.review and observed.review.pending
    absent = [name for name in observed.absent if name not in plan.retiring.hosts]
    behind = fold([*absent, *(expand(plan.left_out.hosts) if pending else ())])
    left = "Left" if pending else "Possibly left"
    return f"{left} with an older configuration, until a run reaches them: {behind}." if behind else None


def failure(observed: Observed) -> str:
    """Return the run's final error message, or an empty string if the run succeeded."""
    problems = [] if observed.outcome.error else [*observed.write_problems, *observed.daemon_problems]
    left = ["Rollback failed on these hosts:"] if observed.rollback_problems else []
    parts = [
        observed.outcome.error,
        *problems_in_words(problems),
        *left,
        *problems_in_words(observed.rollback_problems),
    ]
    return " ".join(filter(None, parts))


def _steps(phase: str, observed: Observed, plan: Plan, scope: Scope) -> Iterable[Step]:
    if phase == "check":
        return _checking_steps(observed, plan, scope)
    if phase == "review":
        return _review_steps(observed, plan, scope, is_first=True)
    if phase == "prepare":
        prepared = [] if observed.check_mode else [name for name in scope.to_check if name in plan.unprepared]
        again = Step("Check the prepared hosts again", "check_prepared_host", each(prepared))
        return [*preparation_steps(observed, plan), *ssh_steps("try", observed, plan), again]
    if phase == "review again":
        return () if observed.check_mode else _review_steps(observed, plan, scope, is_first=False)
    if not observed.review:
        raise RefusedError("The controller has not reviewed the change.")
    if phase == "write":
        return _writing_steps(observed, plan, scope, observed.review)
    if phase == "clear":
        return () if failure(observed) else _clearing_steps(observed, plan, scope, observed.review)
    if phase == "undo":
        return [*rollback_steps(observed, plan, observed.review), *restart_retired_steps(observed)]
    if phase == "retire":
        return () if failure(observed) else retiring_steps(observed, plan)
    return _AFTER_WRITING[phase](observed, plan, observed.review)


def _checking_steps(observed: Observed, plan: Plan, scope: Scope) -> Iterator[Step]:
    yield from network_steps(observed, plan)
    hosts = {name: {"installs_skipped": name in plan.unprepared} for name in scope.to_check}
    yield Step("Compare the hosts with the plan", "check_host", hosts)
    databases = [name for name, host in observed.hosts.items() if host.options.manages_slurmdbd]
    yield Step("Check slurmdbd", "check_slurmdbd", each(databases))
    yield from ssh_steps("check", observed, plan)


def _review_steps(observed: Observed, plan: Plan, scope: Scope, is_first: bool) -> Iterator[Step]:
    """Every check that does not need the new hosts' packages runs before those packages are installed."""
    if problems := by_finding(observed.network_problems):
        raise RefusedError(" ".join(problems))
    if refusals := by_finding((host, result.refusals) for host, result in observed.checked.items()):
        done = "Nothing was changed." if is_first else "The new hosts have their packages; nothing else was changed."
        raise RefusedError(" ".join([done, *refusals]))
    hosts, primary, checked = observed.hosts, observed.controllers[0], observed.checked.items()
    if is_first and primary in hosts and hosts[primary].options.manage_services:
        yield Step("Check the accounts, QOS and budgets", "check_accounts", each([primary]))
    if is_first:
        yield from removal_review_steps(observed, plan, is_preview="prepare" in scope.phases)
    differing = any(found.differs or found.daemons for _, found in checked)
    differing |= any(host.found.remains and host.found.remains.running for host in observed.retired.values())
    files = observed.primary.found.files
    names = [file.name for file in plan.primary_files] if is_first else []
    yield on_primary(
        "Check the change on the controller",
        "stage",
        observed,
        surveyed={name: files[name].checksum if name in files else "" for name in names},
        lost_devices={hosts[name].options.name: found.lost_devices for name, found in checked if found.lost_devices},
        changes_hosts=bool(
            plan.unprepared or scope.to_write or "clear" in scope.phases or observed.changing_databases or differing
        ),
        is_preview=is_first and "prepare" in scope.phases and not observed.check_mode,
    )


def _writing_steps(observed: Observed, plan: Plan, scope: Scope, review: Review) -> Iterator[Step]:
    hosts = observed.hosts
    if review.pending:
        yield from stop_retired_steps(observed)
    new = [name for name, host in hosts.items() if host.options.manages_slurmdbd and name in plan.unprepared]
    yield Step("Configure slurmdbd", "configure_slurmdbd", each([*observed.changing_databases, *new]))
    primary = observed.controllers[0]
    if review.pending and primary in hosts and hosts[primary].options.manage_services and not observed.check_mode:
        staged = {"slurm_conf": review.staged_conf}
        yield Step("Create the QOS and accounts that must exist first", "create_accounts", each([primary]), staged)
    diffs = _diffs_to_show(observed, plan, scope, review)
    only_files = {name: diffs.get(name, {}) for name in scope.to_write}
    yield Step("Write the files of the hosts that need no other change", "write_only_files", only_files)
    differing = {name for name, result in observed.checked.items() if result.differs}
    # Writing also records each daemon's pending action, so it runs even where shared files are already current.
    writers = [
        name for name, host in hosts.items() if name in differing or (review.pending and host.options.manage_services)
    ]
    action = review.action if review.pending else NOTHING
    options = {"action": action, "may_be_undone": review.pending and observed.primary.options.manage_services}
    yield Step("Write the hosts' files", "write_files", {name: diffs.get(name, {}) for name in writers}, options)


def _clearing_steps(observed: Observed, plan: Plan, scope: Scope, review: Review) -> Iterator[Step]:
    """Dropped programs can be removed now, unless the administrator has yet to reload the daemons that use them."""
    needs_manual_action = review.action != NOTHING and not observed.primary.options.manage_services
    hosts = {name: observed.hosts[name] for name in scope.to_clear if name in observed.hosts}
    own = {name: {"keep_programs": needs_manual_action and host.found.has_slurmd} for name, host in hosts.items()}
    yield Step("Remove the files that are no longer needed", "remove_files", own)
    yield from ssh_steps("apply", observed, plan)


def _diffs_to_show(observed: Observed, plan: Plan, scope: Scope, review: Review) -> dict[str, Options]:
    """Show each distinct diff only once, on the first host that has it."""
    seen, only_files = set(review.replaced.items()), set(scope.to_write)
    diffs: dict[str, Options] = {}
    for name, host in observed.hosts.items():
        replaced = observed.checked[name].replaced if name in observed.checked else {}
        if name in only_files:
            replaced = SurveyedFiles(plan, host, plan.files_of(name, host.options.roles)).marks()
        if shown := sorted(set(replaced.items()) - seen):
            seen.update(shown)
            diffs[name] = {"shown": [file for file, _ in shown]}
    return diffs
