"""upgrade.yml. `_upgrade/stages.py` lists its stages, and `_upgrade/decide.py` chooses the next one."""

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._errors import ClusterError, RefusedError
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.upgrade import actions
from ...module_utils._slurm.upgrade.host_upgrade import Answer, UpgradeOptions
from .._backup.backing_up import back_up
from .._engine.host import Host, StepError, as_change, call, remote
from .._engine.run import Run
from .._engine.steps import Step
from .._planning.host_options import read_host_options, read_software
from .._site.survey import survey_primary
from .._upgrade import outcome, stages
from .._upgrade.begin import begin, read_upgrade_options
from .._upgrade.decide import Assignment, after, hosts_by_play, next_step
from .._upgrade.state import UpgradeState

MODULE = "_upgrade_step"


def perform(run: Run) -> None:
    if run.options["play"] != "check":
        raise RefusedError("The upgrade has not been checked. Run upgrade.yml from its first play.")
    primary = survey_primary(run)
    membership = primary.surveyed.found.membership
    name = membership.cluster if membership else ""
    state = run.decide(
        lambda inventory: begin(
            read_upgrade_options(inventory.variables(primary.name, role="upgrade"), name),
            inventory.layout,
            inventory.limit,
            primary.controller,
            primary.controller.upgrade,
            run.check_mode,
        )
    )
    play, hosts = "check", run.decide(lambda inventory: inventory.batch)
    while True:
        state = _take_steps(run, primary.options, state, play, hosts)
        if play == "end":
            break
        options, hosts = run.pause(hosts_by_play(state))
        play = options["play"]
    run.warn(*state.warnings, *outcome.left_behind(state))
    run.summary.note(*outcome.summary(state))
    run.summary.left(*outcome.left_behind(state))
    if failure := outcome.failure(state):
        raise ClusterError(failure)
    if state.ended:
        run.summary.next("Run site.yml, to write the files for the new release.")


def _take_steps(run: Run, primary: HostOptions, state: UpgradeState, play: str, hosts: Collection[str]) -> UpgradeState:
    while assignment := next_step(state, play, hosts):
        earlier, state = state.progress, after(state, assignment, _answers(run, primary, state, assignment))
        if state.progress != earlier:
            store = remote(actions.store_progress, primary, state.progress)
            run.on_controller(Step("Record the upgrade's progress"), store)
    return state


def _answers(run: Run, primary: HostOptions, state: UpgradeState, assignment: Assignment) -> dict[str, Answer]:
    """An unreachable host has no answer."""
    stage, hosts = assignment
    if stage == stages.BACKUP:
        try:
            return {hosts[0]: Answer(backup=str(back_up(run)["name"]))}
        except ClusterError as error:
            return {hosts[0]: Answer(f"the backup failed. {error}")}
    # Even a check fetches packages into the host's workspace. The lock must outlast a conversion on another host.
    step = Step(
        stage.title,
        supports_check_mode=True,
        seconds=state.options.timeout if stage.is_long else 0,
        has_own_task=stage != stages.DISCARD,
    )
    change = stage.title if state.progress and stage.is_change else ""
    act = call(_act, primary, run.controller, stage.action or stage.key, state.options, change)
    results = run.try_in_parallel(step, {host: act for host in hosts if host not in state.unfit})
    errors = {**results.errors, **{host: state.unfit[host] for host in hosts if host in state.unfit}}
    failed = {host: _failure(error, results.details.get(host, {})) for host, error in errors.items()}
    return {**results.values, **failed}


def _act(
    host: Host, primary: HostOptions, primary_name: str, action: str, options: UpgradeOptions, change: str
) -> Answer:
    own = read_host_options(host.variables, host.name == primary_name, primary)
    answer = host.run(actions.act, own, action, options, read_software(host.variables))
    if answer.error:
        raise StepError(answer.error, {"answer": answer})
    host.changes += [as_change(change)] if change else []
    return answer


def _failure(error: str, details: Mapping[str, Any]) -> Answer:
    """The error may end with a daemon's output. End it with a full stop, because more sentences will follow."""
    answer: Answer = details.get("answer", Answer())
    return answer._replace(error=f"{error.rstrip().rstrip('.')}.")
