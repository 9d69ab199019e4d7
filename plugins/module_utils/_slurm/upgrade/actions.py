"""The actions of an upgrade on a host. Each can be repeated after a run was interrupted at any point."""

from typing import Callable, Mapping, Optional

from ..._errors import ClusterError
from ..host.install import alone
from ..host.options import HostOptions
from ..host.package_manager import WantedSoftware
from ..host.upgrade_progress import Progress, write_progress
from ..operations.step import StepContext
from . import controller, daemons, database, software
from .host_upgrade import Answer, HostUpgrade, UpgradeOptions
from .survey import survey
from .workspace import FOLDER, Workspace


def clean(upgrade: HostUpgrade) -> Answer:
    upgrade.workspace.remove()
    return Answer()


def discard(upgrade: HostUpgrade) -> Answer:
    """Clean up after a run that changed nothing, unless the workspace records an earlier run's changes."""
    notes = upgrade.workspace.notes
    return Answer() if notes.packages or notes.database else clean(upgrade)


def stop_core(upgrade: HostUpgrade) -> Answer:
    # slurmctld stops first, so that slurmdbd can still take its last records.
    for name in ("slurmctld", "slurmdbd"):
        if name in upgrade.workspace.notes.daemons:
            daemons.stop_and_block(upgrade.long_runner, name)
    return Answer()


ACTIONS: Mapping[str, Callable[[HostUpgrade], Answer]] = {
    action.__name__: action
    for action in (
        *(survey, clean, discard, stop_core),
        *(database.rehearse_database, database.stop_slurmdbd, database.convert, database.start_slurmdbd),
        *(database.protect_other_clusters, database.restore_database),
        *(controller.rehearse_state, controller.raise_timeouts, controller.load_timeouts, controller.stop_backup),
        *(controller.stop_primary, controller.start_primary, controller.restore_state, controller.confirm),
        *(controller.restore_timeouts, controller.restore_timeouts_of_backup),
        *(software.install, software.install_old, software.start_daemons, software.upgrade_host),
    )
}


def act(step: StepContext, host: HostOptions, action: str, options: UpgradeOptions, wanted: WantedSoftware) -> Answer:
    # Check mode runs only checks and rehearsals. It holds no lock, so it must not share a real run's folder.
    workspace = Workspace(f"{FOLDER}-check" if step.check_mode else FOLDER)
    try:
        with alone():
            return ACTIONS[action](HostUpgrade(host, options, workspace, wanted.repository, wanted.package_names))
    except (ClusterError, OSError) as error:
        return Answer(str(error))


def store_progress(step: StepContext, host: HostOptions, progress: Optional[Progress]) -> None:
    write_progress(host.config_dir, progress)
