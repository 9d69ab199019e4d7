"""The messages that describe how a run of upgrade.yml ended."""

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.upgrade_progress import Progress
from .._findings import by_finding
from .state import UpgradeState


def failure(state: UpgradeState) -> str:
    """The message is empty if the run succeeded."""
    if state.ended and state.ended.failed_stage:
        return (
            f"The upgrade failed. {state.ended.failure} The cluster is back on Slurm {state.ended.old_release}, "
            "with its database and state as they were when its daemons stopped."
        )
    if state.ended and state.ended.failure:
        return f"The upgrade is done, but not confirmed. {state.ended.failure}{_backup(state.ended)}"
    if state.error and state.progress:
        return f"{_unfinished(state.progress)} {state.error} {_next_action(state.progress)}{_backup(state.progress)}"
    return f"Nothing was changed. {state.error}" if state.error else ""


def summary(state: UpgradeState) -> list[str]:
    version, others = state.options.version, fold([*state.layout.nodes, *state.layout.clients])
    if failure(state):
        return list(state.notes)
    if state.progress:
        unfit = by_finding((host, [error]) for host, error in state.unfit.items())
        return [f"{_unfinished(state.progress)} Done: {', '.join(state.progress.done) or 'nothing'}.", *unfit]
    if state.pending:
        core = fold(state.layout.core) if state.pending.includes_controllers else ""
        return [*state.notes, f"A run would upgrade {', then '.join(filter(None, [core, others]))} to Slurm {version}."]
    reached = "Every host that was reached" if state.left_behind else "The cluster"
    return [*state.notes, f"{reached} has Slurm {version}.{_backup(state.ended) if state.ended else ''}"]


def left_behind(state: UpgradeState) -> list[str]:
    is_over = state.check_mode or not (state.error or state.progress or (state.ended and state.ended.failed_stage))
    behind = fold([*state.left_behind, *((*state.layout.nodes, *state.layout.clients) if state.ended else ())])
    return [f"Not reached, or left out: {behind}. Run upgrade.yml again for them."] if behind and is_over else []


def _unfinished(progress: Progress) -> str:
    if progress.failed_stage:
        return f"The upgrade to {progress.version} failed, and is not yet back on the old release. {progress.failure}"
    return f"The upgrade to {progress.version} is not finished."


def _next_action(progress: Progress) -> str:
    advice = "Fix the cause, and run upgrade.yml again."
    if "start_daemons" in progress.done or not progress.includes_controllers:
        advice += " To finish without a node, leave it out with --limit."
    return f"The new release is in use, so there is no rollback. {advice}" if progress.has_scheduled else advice


def _backup(progress: Progress) -> str:
    return f" The backup from before the upgrade is {progress.backup}." if progress.backup else ""
