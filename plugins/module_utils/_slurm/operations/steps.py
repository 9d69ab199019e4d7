"""The engine's own steps on the primary controller."""

import contextlib
import os
from typing import Optional, Union

from ..host.applied_inventory import Commit, write_applied
from .admission import Busy, Claim, admit, busy_or_result, check_admission
from .lock import PlaybookRun, release_lock
from .progress import Completed, read_completed, remove_completed, write_completed
from .step import StepContext, expanded
from .table import rules_of


def check(step: StepContext, folder: str, manages_services: bool, claim: Claim) -> Union[Busy, Completed]:
    """Return the steps that an interrupted run of the same operation has completed."""
    busy = busy_or_result(lambda: check_admission(expanded(folder), claim, manages_services))
    operation = claim.run.operation
    return busy or (read_completed(expanded(folder), operation) if rules_of(operation).records_steps else {})


def take_lock(step: StepContext, folder: str, manages_services: bool, claim: Claim) -> Optional[Busy]:
    return busy_or_result(lambda: admit(expanded(folder), claim, manages_services))


def renew_lock(step: StepContext, folder: str, manages_services: bool, claim: Claim) -> Optional[Busy]:
    # A disk that cannot be written must not stop a run that has yet to start the daemons again.
    with contextlib.suppress(OSError):
        return take_lock(step, folder, manages_services, claim)
    return None


def record(step: StepContext, folder: str, run: PlaybookRun, completed: Completed) -> None:
    write_completed(expanded(folder), run.operation, completed)


def release(step: StepContext, folder: str, run: PlaybookRun) -> None:
    if rules_of(run.operation).records_steps:
        remove_completed(expanded(folder), run.operation)
    release_lock(expanded(folder), run)


def record_inventory(step: StepContext, config_dir: str, commit: Commit) -> None:
    """The record is no change of the cluster. Before the first configuration there is no folder for it."""
    if os.path.isdir(config_dir):
        write_applied(config_dir, commit)
