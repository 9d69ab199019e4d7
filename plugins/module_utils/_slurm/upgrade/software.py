"""Downloads a host's new packages, and replaces the old packages with them."""

import time
from typing import Dict, List

from ..._errors import CommandError, RefusedError
from ..._waiting import wait_until
from ..host.install import absent_examples, remove_examples
from ..host.package_manager import PackageManager
from ..host.services import Service
from ..host.start_barrier import stop_if_running
from ..nodes import COMMAND, parse_nodes
from . import daemons
from .successors import candidates, successors
from .task import Answer, Task

PROGRAMS = (*daemons.NAMES, "scontrol")


def new_packages(task: Task) -> Dict[str, str]:
    """The result is empty if the host needs no upgrade."""
    manager = task.manager()
    installed = manager.slurm_packages()
    needed = _needed(task, manager, installed)
    # Without the PAM module, no user could log in to the node.
    needed.update({name: candidates(name) for name in installed if "pam" in name and "slurm" in name})
    names = {name for old in installed for name in (*candidates(old), *needed.get(old, ()))}
    return successors(installed, needed, manager.available(sorted(names)), task.options.version)


def fetch(task: Task, packages: Dict[str, str]) -> None:
    folder = task.workspace.new_folder("new")
    if packages:
        task.manager().download(packages, folder)
    task.workspace.note(version=task.options.version, absent_files=absent_examples(task.host.config_dir))


def fetch_old(task: Task) -> bool:
    """Return whether the installed packages could be downloaded."""
    manager = task.manager()
    try:
        manager.download_installed(manager.slurm_packages(), task.workspace.new_folder("old"))
    except CommandError as error:
        task.workspace.remove("old")
        if task.options.without_old_packages:
            return False
        raise RefusedError(
            "its installed packages cannot be downloaded, and a rollback would need them. Keep both "
            f"releases in the repository, or set upgrade_without_old_packages. {error}"
        ) from error
    return True


def install(task: Task) -> Answer:
    if task.workspace.notes.packages != "installed":
        _replace(task, "new")
    return Answer()


def install_old(task: Task) -> Answer:
    if task.workspace.notes.packages:
        _replace(task, "old")
    return Answer()


def start_daemons(task: Task) -> Answer:
    """Unblock all daemons, and start those that were running before the upgrade."""
    notes = task.workspace.notes
    for name in daemons.NAMES:
        daemons.unblock(name)
        service = Service(task.runner, name)
        if name in notes.daemons and not service.is_active():
            service.apply("start")
        if name in notes.daemons and name == "slurmd":
            _await_registration(task, service, notes.replaced_at)
    return Answer()


def upgrade_host(task: Task) -> Answer:
    """Run the complete upgrade on a host without slurmctld or slurmdbd. The host's jobs keep running."""
    workspace = task.workspace
    if workspace.notes.version != task.options.version:
        fetch(task, new_packages(task))
        workspace.note(packages="installing" if workspace.notes.packages else "")
    install(task)
    start_daemons(task)
    workspace.remove()
    return Answer()


def _needed(task: Task, manager: PackageManager, installed: Dict[str, str]) -> Dict[str, List[str]]:
    needed = {}
    for program in filter(task.runner.find, PROGRAMS):
        path = task.runner.find(program) or ""
        owner = manager.owner(path) or ""
        if owner not in installed:
            raise RefusedError(f"its Slurm ({path}) is not from a Slurm package. Follow SchedMD's upgrade guide.")
        needed[owner] = [*filter(None, [task.package_names.get(program)]), *candidates(owner)]
    return needed


def _replace(task: Task, which: str) -> None:
    """Stop all daemons first. A running daemon would load the other release's plugins or start its slurmstepd."""
    workspace, manager, notes = task.workspace, task.manager(), task.workspace.notes
    files = workspace.packages(which)
    if not files:
        return
    workspace.note(packages="installing", daemons=sorted({*notes.daemons, *daemons.running(task.runner)}))
    for name in reversed(daemons.NAMES):
        stop_if_running(task.runner, name)
    manager.replace(files, again=notes.packages == "installing")
    remove_examples(manager, notes.absent_files)
    task.runner.run(["systemctl", "daemon-reload"])
    # After a power failure, the notes must not say `installed` while files are missing.
    task.runner.run(["sync", "--file-system", "/usr"])
    workspace.note(packages="installed", replaced_at=int(time.time()))


def _await_registration(task: Task, service: Service, since: int) -> None:
    def has_registered() -> bool:
        shown = task.runner.attempt([*COMMAND, task.host.name])
        return not shown.rc and any((node.slurmd_start_time or 0) >= since for node in parse_nodes(shown.stdout))

    if not wait_until(has_registered, task.host.timeout):
        raise service.failure(f"has not registered with the controller in {task.host.timeout} seconds")
