"""The messages that describe how a run of upgrade.yml ended."""

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.upgrade_progress import Progress
from .._planning.findings import by_finding
from .run import Run


def failure(run: Run) -> str:
    """The message is empty if the run succeeded."""
    if run.ended and run.ended.failed_stage:
        return (
            f"The upgrade failed. {run.ended.failure} The cluster is back on Slurm {run.ended.old_release}, with its "
            "database and state as they were when its daemons stopped."
        )
    if run.ended and run.ended.failure:
        return f"The upgrade is done, but not confirmed. {run.ended.failure}{_backup(run.ended)}"
    if run.error and run.progress:
        return f"{_unfinished(run.progress)} {run.error} {_next_action(run.progress)}{_backup(run.progress)}"
    return f"Nothing was changed. {run.error}" if run.error else ""


def summary(run: Run) -> list[str]:
    version, others = run.options.version, fold([*run.layout.nodes, *run.layout.clients])
    if failure(run):
        return list(run.notes)
    if run.progress:
        unfit = by_finding((host, [error]) for host, error in run.unfit.items())
        return [f"{_unfinished(run.progress)} Done: {', '.join(run.progress.done) or 'nothing'}.", *unfit]
    if run.pending:
        core = fold(run.layout.core) if run.pending.includes_controllers else ""
        return [*run.notes, f"A run would upgrade {', then '.join(filter(None, [core, others]))} to Slurm {version}."]
    reached = "Every host that was reached" if run.left_behind else "The cluster"
    return [*run.notes, f"{reached} has Slurm {version}.{_backup(run.ended) if run.ended else ''}"]


def warnings(run: Run) -> list[str]:
    is_over = run.check_mode or not (run.error or run.progress or (run.ended and run.ended.failed_stage))
    behind = fold([*run.left_behind, *((*run.layout.nodes, *run.layout.clients) if run.ended else ())])
    later = f"Not reached, or left out: {behind}. Run upgrade.yml again for them."
    return [*run.warnings, later] if behind and is_over else list(run.warnings)


def _unfinished(progress: Progress) -> str:
    if progress.failed_stage:
        return f"The upgrade to {progress.version} failed, and is not yet back on the old release. {progress.failure}"
    return f"The upgrade to {progress.version} is not finished."


def _next_action(progress: Progress) -> str:
    advice = "Fix the cause, and run upgrade.yml again."
    if "start_daemons" in progress.done or not progress.includes_controllers:
        advice += " To finish without a node, leave it out with --limit."
    return f"The new controller has run, so nothing goes back. {advice}" if progress.has_scheduled else advice


def _backup(progress: Progress) -> str:
    return f" The backup from before the upgrade is {progress.backup}." if progress.backup else ""
