"""Chooses the next step of an upgrade, and updates the progress from its outcome. The role runs the steps."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.upgrade.task import Answer
from .._planning.findings import by_finding
from . import stages
from .review import review
from .run import Run
from .stages import Stage

_CORE_KEYS = [stage.key for stage in stages.CORE]


class Step(NamedTuple):
    stage: Stage
    hosts: list[str]


def next_step(run: Run, phase: str, batch: Collection[str]) -> Step | None:
    """Return None once the play of this phase, whose hosts are `batch`, has nothing more to do."""
    for stage in _remaining(run):
        hosts = getattr(run.layout, stage.on)
        if stage == stages.SURVEY and run.progress:
            hosts = [] if run.progress.failed_stage else [*run.layout.nodes, *run.layout.clients]
        if hosts:
            inside = set(batch)
            own = [host for host in hosts if host in inside]
            return Step(stage, own) if stage.phase == phase and own else None
    return None


def after(run: Run, step: Step, answers: Mapping[str, Answer]) -> Run:
    """A host that was not reached has no answer."""
    stage, progress = step.stage, run.progress
    run = replace(
        run,
        notes=[*run.notes, *by_finding((host, answer.notes) for host, answer in answers.items())],
        warnings=[*run.warnings, *by_finding((host, answer.warnings) for host, answer in answers.items())],
    )
    errors = " ".join(by_finding((host, [answer.error]) for host, answer in answers.items() if answer.error))
    unreachable = [host for host in step.hosts if host not in answers]
    if stage in stages.BATCHES:
        rest = [host for host in getattr(run.layout, stage.on) if host not in set(step.hosts)]
        layout = run.layout._replace(**{stage.on: rest})
        return replace(run, layout=layout, left_behind=[*run.left_behind, *unreachable], error=errors)
    if stage == stages.SURVEY:
        return _start_progress_if_ready(review(replace(run, taken=[stage.key]), answers))
    if not progress:
        error = run.error or errors or (_no_answer(stage, unreachable) if stage != stages.DISCARD else "")
        pending = run.pending and run.pending._replace(backup=answers[step.hosts[0]].backup) if answers else run.pending
        return _start_progress_if_ready(replace(run, taken=[*run.taken, stage.key], error=error, pending=pending))
    # The state of an unreachable host is unknown, so it is no reason for a rollback.
    if unreachable:
        return replace(run, error=f"{errors} {_no_answer(stage, unreachable)}".strip())
    if errors and stage != stages.CONFIRM:
        return _failed(run, progress, stage, errors, [answer.has_scheduled for answer in answers.values()])
    has_scheduled = progress.has_scheduled or stage.key == "start_primary"
    progress = progress._replace(done=[*progress.done, stage.key], has_scheduled=has_scheduled)
    if errors:
        progress = progress._replace(failure=f"{progress.failure} {errors}".strip())
    return replace(run, progress=None, ended=progress) if stage == stages.END[-1] else replace(run, progress=progress)


def _remaining(run: Run) -> Sequence[Stage]:
    progress = run.progress
    if run.ended or (progress and run.error):
        return []
    if progress:
        planned = [stages.SURVEY, *(() if run.check_mode else _recorded_stages(progress))]
    elif run.error:
        planned = [stages.DISCARD]
    else:
        planned = [stages.SURVEY, *_preparation_stages(run), stages.DISCARD]
    return [stage for stage in planned if stage.key not in (*run.taken, *(progress.done if progress else ()))]


def _preparation_stages(run: Run) -> list[Stage]:
    if not run.pending or not run.pending.includes_controllers:
        return []
    return list(stages.REHEARSAL) if run.check_mode else [*stages.REHEARSAL, stages.BACKUP]


def _recorded_stages(progress: Progress) -> list[Stage]:
    if progress.failed_stage:
        begun = _CORE_KEYS[: _CORE_KEYS.index(progress.failed_stage) + 1]
        # The first stage records the baseline that the confirmation needs.
        end = [stage for stage in stages.END if stage != stages.CONFIRM or len(begun) > 1]
        return [*(stage for stage in stages.BACK if stage.after in begun), *end]
    first = [*stages.CORE, *stages.AFTER_CORE] if progress.includes_controllers else stages.WITHOUT_CORE
    # A node that returns after the timeouts were restored is left for a later run, which raises them again.
    return [*first, *(() if stages.END[0].key in progress.done else stages.BATCHES), *stages.END]


def _start_progress_if_ready(run: Run) -> Run:
    """Start recording progress once every stage before the first change has passed."""
    is_ready = all(stage.key in run.taken or not getattr(run.layout, stage.on) for stage in _preparation_stages(run))
    if run.pending and is_ready and not run.error and not run.check_mode:
        return replace(run, progress=run.pending, pending=None)
    return run


def _failed(run: Run, progress: Progress, stage: Stage, errors: str, verdicts: Sequence[str]) -> Run:
    if "yes" in verdicts and (stage.key == "start_primary" or stage == stages.BACK[0]):
        return replace(run, error=errors, progress=progress._replace(has_scheduled=True, failed_stage="", failure=""))
    is_before_scheduling = progress.includes_controllers and stage.key in _CORE_KEYS and not progress.has_scheduled
    is_sure = stage.key != "start_primary" or "no" in verdicts
    needs_old_packages = stage.key in _CORE_KEYS[_CORE_KEYS.index("install") :]
    if is_before_scheduling and is_sure and (progress.has_old_packages or not needs_old_packages):
        return replace(run, progress=progress._replace(failed_stage=stage.key, failure=errors))
    return replace(run, error=errors)


def _no_answer(stage: Stage, unreachable: Sequence[str]) -> str:
    return f'{fold(unreachable)} did not answer in the step "{stage.title}".' if unreachable else ""
