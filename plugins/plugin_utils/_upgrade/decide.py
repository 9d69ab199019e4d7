"""Chooses the next step of an upgrade, and updates the progress from its outcome."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.upgrade.host_upgrade import Answer
from .._findings import by_finding
from . import stages
from .review import review
from .stages import Stage
from .state import UpgradeState

_CORE_KEYS = [stage.key for stage in stages.CORE]


class Assignment(NamedTuple):
    stage: Stage
    hosts: list[str]


def next_step(state: UpgradeState, play: str, batch: Collection[str]) -> Assignment | None:
    """Return None once this play, whose hosts are `batch`, has nothing more to do."""
    for stage in _remaining(state):
        hosts = getattr(state.layout, stage.on)
        if stage == stages.SURVEY and state.progress:
            hosts = [] if state.progress.failed_stage else [*state.layout.nodes, *state.layout.clients]
        if hosts:
            inside = set(batch)
            own = [host for host in hosts if host in inside]
            return Assignment(stage, own) if stage.play == play and own else None
    return None


def hosts_by_play(state: UpgradeState) -> dict[str, Sequence[str]]:
    """The hosts of each play that has steps left. upgrade.yml skips the other plays."""
    plays = {stage.play for stage in _remaining(state) if getattr(state.layout, stage.on)}
    batches = {"nodes": state.layout.nodes, "clients": state.layout.clients}
    return {play: batches.get(play, state.layout.core) for play in plays}


def after(state: UpgradeState, step: Assignment, answers: Mapping[str, Answer]) -> UpgradeState:
    """A host that was not reached has no answer."""
    stage, progress = step.stage, state.progress
    state = replace(
        state,
        notes=[*state.notes, *by_finding((host, answer.notes) for host, answer in answers.items())],
        warnings=[*state.warnings, *by_finding((host, answer.warnings) for host, answer in answers.items())],
    )
    errors = " ".join(by_finding((host, [answer.error]) for host, answer in answers.items() if answer.error))
    unreachable = [host for host in step.hosts if host not in answers]
    if stage in stages.BATCHES:
        rest = [host for host in getattr(state.layout, stage.on) if host not in set(step.hosts)]
        layout = state.layout._replace(**{stage.on: rest})
        return replace(state, layout=layout, left_behind=[*state.left_behind, *unreachable], error=errors)
    if stage == stages.SURVEY:
        return _start_progress_if_ready(review(replace(state, taken=[stage.key]), answers))
    if not progress:
        error = state.error or errors or (_no_answer(stage, unreachable) if stage != stages.DISCARD else "")
        pending = (
            state.pending and state.pending._replace(backup=answers[step.hosts[0]].backup) if answers else state.pending
        )
        return _start_progress_if_ready(replace(state, taken=[*state.taken, stage.key], error=error, pending=pending))
    # The state of an unreachable host is unknown, so it is no reason for a rollback.
    if unreachable:
        return replace(state, error=f"{errors} {_no_answer(stage, unreachable)}".strip())
    if errors and stage != stages.CONFIRM:
        return _failed(state, progress, stage, errors, [answer.has_scheduled for answer in answers.values()])
    has_scheduled = progress.has_scheduled or stage.key == "start_primary"
    progress = progress._replace(done=[*progress.done, stage.key], has_scheduled=has_scheduled)
    if errors:
        progress = progress._replace(failure=f"{progress.failure} {errors}".strip())
    return (
        replace(state, progress=None, ended=progress) if stage == stages.END[-1] else replace(state, progress=progress)
    )


def _remaining(state: UpgradeState) -> Sequence[Stage]:
    progress = state.progress
    if state.ended or (progress and state.error):
        return []
    if progress:
        planned = [stages.SURVEY, *(() if state.check_mode else _recorded_stages(progress))]
    elif state.error:
        planned = [stages.DISCARD]
    else:
        planned = [stages.SURVEY, *_preparation_stages(state), stages.DISCARD]
    return [stage for stage in planned if stage.key not in (*state.taken, *(progress.done if progress else ()))]


def _preparation_stages(state: UpgradeState) -> list[Stage]:
    if not state.pending or not state.pending.includes_controllers:
        return []
    return list(stages.REHEARSAL) if state.check_mode else [*stages.REHEARSAL, stages.BACKUP]


def _recorded_stages(progress: Progress) -> list[Stage]:
    if progress.failed_stage:
        begun = _CORE_KEYS[: _CORE_KEYS.index(progress.failed_stage) + 1]
        # The first stage records the baseline that the confirmation needs.
        end = [stage for stage in stages.END if stage != stages.CONFIRM or len(begun) > 1]
        return [*(stage for stage in stages.BACK if stage.after in begun), *end]
    first = [*stages.CORE, *stages.AFTER_CORE] if progress.includes_controllers else stages.WITHOUT_CORE
    # A node that returns after the timeouts were restored is left for a later run, which raises them again.
    return [*first, *(() if stages.END[0].key in progress.done else stages.BATCHES), *stages.END]


def _start_progress_if_ready(state: UpgradeState) -> UpgradeState:
    """Start recording progress once every stage before the first change has passed."""
    is_ready = all(
        stage.key in state.taken or not getattr(state.layout, stage.on) for stage in _preparation_stages(state)
    )
    if state.pending and is_ready and not state.error and not state.check_mode:
        return replace(state, progress=state.pending, pending=None)
    return state


def _failed(
    state: UpgradeState, progress: Progress, stage: Stage, errors: str, verdicts: Sequence[str]
) -> UpgradeState:
    if "yes" in verdicts:
        forward = progress._replace(has_scheduled=True, failed_stage="", failure="")
        return replace(state, error=f"{progress.failure} {errors}".strip(), progress=forward)
    is_before_scheduling = progress.includes_controllers and stage.key in _CORE_KEYS and not progress.has_scheduled
    is_sure = stage.key != "start_primary" or "no" in verdicts
    needs_old_packages = stage.key in _CORE_KEYS[_CORE_KEYS.index("install") :]
    if is_before_scheduling and is_sure and (progress.has_old_packages or not needs_old_packages):
        return replace(state, progress=progress._replace(failed_stage=stage.key, failure=errors))
    return replace(state, error=errors)


def _no_answer(stage: Stage, unreachable: Sequence[str]) -> str:
    return f'{fold(unreachable)} did not answer in the step "{stage.title}".' if unreachable else ""
