"""The actions of an upgrade on a host. Each can be repeated after a run was interrupted at any point."""

from typing import Callable, Mapping

from ..._errors import ClusterError
from ..host.install import alone
from . import controller, daemons, database, software
from .survey import survey
from .task import Answer, Task


def clean(task: Task) -> Answer:
    task.workspace.remove()
    return Answer()


def discard(task: Task) -> Answer:
    """Clean up after a run that changed nothing, unless the workspace records an earlier run's changes."""
    notes = task.workspace.notes
    return Answer() if notes.packages or notes.database else clean(task)


def stop_core(task: Task) -> Answer:
    # slurmctld stops first, so that slurmdbd can still take its last records.
    for name in ("slurmctld", "slurmdbd"):
        if name in task.workspace.notes.daemons:
            daemons.stop_and_block(task.long_runner, name)
    return Answer()


ACTIONS: Mapping[str, Callable[[Task], Answer]] = {
    action.__name__: action
    for action in (
        *(survey, clean, discard, stop_core),
        *(database.rehearse_database, database.stop_slurmdbd, database.convert, database.start_slurmdbd),
        database.restore_database,
        *(controller.rehearse_state, controller.raise_timeouts, controller.load_timeouts, controller.stop_backup),
        *(controller.stop_primary, controller.start_primary, controller.restore_state, controller.confirm),
        *(controller.restore_timeouts, controller.restore_timeouts_of_backup),
        *(software.install, software.install_old, software.start_daemons, software.upgrade_host),
    )
}


def act(action: str, task: Task) -> Answer:
    try:
        with alone():
            return ACTIONS[action](task)
    except (ClusterError, OSError) as error:
        return Answer(str(error))
