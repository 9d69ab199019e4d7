"""Refuses a checkout of the inventory that is older than the one applied last, which would undo the newer changes."""

import os
import time

from ...module_utils._errors import RefusedError
from ...module_utils._runner import Result, Runner
from ...module_utils._slurm.change.allow import parse_allow
from ...module_utils._slurm.host.applied_inventory import Commit
from ...module_utils._slurm.operations import steps
from .._engine.host import remote
from .._engine.run import Run
from .._engine.steps import Step
from .._inventory import Inventory
from .survey import Primary


def check_commit(run: Run, primary: Primary) -> Commit | None:
    """Return the commit to record once the run starts to write, if it is not the recorded one."""
    if not primary.options.manage_services:
        return None
    return run.decide(lambda inventory: _check(inventory, primary))


def record_commit(run: Run, primary: Primary, commit: Commit | None) -> None:
    if commit:
        record = remote(steps.record_inventory, primary.options.config_dir, commit)
        run.on_host(Step("Record the inventory's commit"), primary.name, record)


def _check(inventory: Inventory, primary: Primary) -> Commit | None:
    variables, applied = inventory.variables(primary.name), primary.controller.applied_inventory
    folder = str(variables.get("inventory_dir") or "")
    own = last_commit(folder)
    is_allowed = parse_allow(variables.get("slurm_allow")).covers("older_inventory")
    if own and applied and not is_allowed and is_older(folder, own, applied):
        raise RefusedError(
            f"Nothing was changed. This checkout of the inventory ends at {_described(own)}, and the cluster has "
            f"{_described(applied)}. The run would undo the newer changes. Update the checkout with `git pull`, or "
            'undo a change with `git revert`. To go ahead all the same, add "older_inventory" to slurm_allow.'
        )
    return own if own != applied else None


def last_commit(folder: str) -> Commit | None:
    """Return the last commit that changed anything in the folder, if git manages the folder."""
    if not (os.path.isdir(folder) and Runner().find("git")):
        return None
    result = _git(folder, "log", "-1", "--no-show-signature", "--format=%H %ct", "--", ".")
    commit, _, seconds = result.stdout.strip().partition(" ")
    return Commit(commit, int(seconds)) if not result.rc and seconds else None


def is_older(folder: str, own: Commit, applied: Commit) -> bool:
    """A checkout that has not fetched the applied commit, or is on another branch, is compared by its time."""
    if not _git(folder, "merge-base", "--is-ancestor", "--", applied.id, "HEAD").rc:
        return False
    return own.time < applied.time or not _git(folder, "merge-base", "--is-ancestor", "--", "HEAD", applied.id).rc


def _git(folder: str, *words: str) -> Result:
    return Runner().attempt(["git", "-C", folder, *words])


def _described(commit: Commit) -> str:
    return f"the commit {commit.id[:10]} of {time.strftime('%Y-%m-%d %H:%M', time.localtime(commit.time))}"
