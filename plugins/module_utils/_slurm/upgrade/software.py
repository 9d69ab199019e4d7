"""Downloads a host's new packages, and replaces the old packages with them."""

import os
import time
from typing import Dict, Iterator, List

from ..._errors import CommandError, RefusedError
from ..._waiting import wait_until
from ..conf.lines import read_settings
from ..daemons.slurmctld import SLURMCTLD
from ..daemons.slurmdbd import SLURMDBD
from ..host.changes import HostChange
from ..host.install import absent_examples, remove_examples
from ..host.package_manager import PackageManager
from ..host.services import Service
from ..host.start_barrier import stop_if_running
from ..host.units import unit_changes
from ..nodes import COMMAND, parse_nodes
from . import daemons, site_files
from .host_upgrade import Answer, HostUpgrade
from .successors import candidates, successors

PROGRAMS = (*daemons.NAMES, "scontrol")


def new_packages(upgrade: HostUpgrade) -> Dict[str, str]:
    """The result is empty if the host needs no upgrade."""
    manager = upgrade.manager()
    installed = manager.slurm_packages()
    needed = _needed(upgrade, manager, installed)
    # Without the PAM module, no user could log in to the node.
    needed.update({name: candidates(name) for name in installed if "pam" in name and "slurm" in name})
    names = {name for old in installed for name in (*candidates(old), *needed.get(old, ()))}
    return successors(installed, needed, manager.available(sorted(names)), upgrade.options.version)


def fetch(upgrade: HostUpgrade, packages: Dict[str, str]) -> None:
    folder = upgrade.workspace.new_folder("new")
    if packages:
        upgrade.manager().download(packages, folder)
        upgrade.manager().test_replacement(upgrade.workspace.packages("new"))
    upgrade.workspace.note(version=upgrade.options.version, absent_files=absent_examples(upgrade.host.config_dir))


def fetch_old(upgrade: HostUpgrade) -> bool:
    """Return whether the installed packages could be downloaded."""
    manager = upgrade.manager()
    try:
        manager.download_installed(manager.slurm_packages(), upgrade.workspace.new_folder("old"))
    except CommandError as error:
        upgrade.workspace.remove("old")
        if upgrade.options.without_old_packages:
            return False
        raise RefusedError(
            "its installed packages cannot be downloaded, and a rollback would need them. Keep both "
            f"releases in the repository, or set upgrade_without_old_packages. {error}"
        ) from error
    return True


def install(upgrade: HostUpgrade) -> Answer:
    if upgrade.workspace.notes.packages != "installed":
        _replace(upgrade, "new")
    return Answer()


def install_old(upgrade: HostUpgrade) -> Answer:
    if upgrade.workspace.notes.packages:
        _replace(upgrade, "old")
    return Answer()


def start_daemons(upgrade: HostUpgrade) -> Answer:
    """Unblock all daemons, and start those that were running before the upgrade."""
    notes = upgrade.workspace.notes
    for name in daemons.NAMES:
        daemons.unblock(name)
        service = Service(upgrade.runner, name)
        if name in notes.daemons and not service.is_active():
            service.apply("start")
        if name in notes.daemons and name == "slurmd":
            _await_registration(upgrade, service, notes.replaced_at)
    return Answer()


def upgrade_host(upgrade: HostUpgrade) -> Answer:
    """Run the complete upgrade on a host without slurmctld or slurmdbd. The host's jobs keep running."""
    workspace = upgrade.workspace
    if workspace.notes.version != upgrade.options.version:
        fetch(upgrade, new_packages(upgrade))
        workspace.note(packages="installing" if workspace.notes.packages else "")
    install(upgrade)
    start_daemons(upgrade)
    workspace.remove()
    return Answer()


def _needed(upgrade: HostUpgrade, manager: PackageManager, installed: Dict[str, str]) -> Dict[str, List[str]]:
    needed = {}
    for program in filter(upgrade.runner.find, PROGRAMS):
        path = upgrade.runner.find(program) or ""
        owner = manager.owner(path) or ""
        if owner not in installed:
            raise RefusedError(f"its Slurm ({path}) is not from a Slurm package. Follow SchedMD's upgrade guide.")
        needed[owner] = [*filter(None, [upgrade.package_names.get(program)]), *candidates(owner)]
    return needed


def _replace(upgrade: HostUpgrade, which: str) -> None:
    """Stop all daemons first. A running daemon would load the other release's plugins or start its slurmstepd."""
    workspace, manager, notes = upgrade.workspace, upgrade.manager(), upgrade.workspace.notes
    files = workspace.packages(which)
    if not files:
        return
    workspace.note(packages="installing", daemons=sorted({*notes.daemons, *daemons.running(upgrade.runner)}))
    for name in reversed(daemons.NAMES):
        stop_if_running(upgrade.runner, name)
    if not site_files.is_saved(workspace):
        site_files.save(workspace, upgrade.host.config_dir)
    manager.replace(files, again=notes.packages == "installing")
    site_files.put_back(workspace)
    remove_examples(manager, notes.absent_files)
    upgrade.runner.run(["systemctl", "daemon-reload"])
    for change in _user_changes(upgrade):
        change.apply()
    # After a power failure, the notes must not say `installed` while files are missing.
    upgrade.runner.run(["sync", "--file-system", "/usr"])
    workspace.note(packages="installed", replaced_at=int(time.time()))


def _user_changes(upgrade: HostUpgrade) -> Iterator[HostChange]:
    for daemon, name in ((SLURMCTLD, "slurm.conf"), (SLURMDBD, "slurmdbd.conf")):
        path = os.path.join(upgrade.host.config_dir, name)
        if daemon.name in upgrade.workspace.notes.daemons and os.path.exists(path):
            yield from unit_changes(upgrade.runner, daemon, daemon.user(read_settings(path)))


def _await_registration(upgrade: HostUpgrade, service: Service, since: int) -> None:
    def has_registered() -> bool:
        shown = upgrade.runner.attempt([*COMMAND, upgrade.host.name])
        return not shown.rc and any((node.slurmd_start_time or 0) >= since for node in parse_nodes(shown.stdout))

    if not wait_until(has_registered, upgrade.host.timeout):
        raise service.failure(f"has not registered with the controller in {upgrade.host.timeout} seconds")
