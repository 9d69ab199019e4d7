"""The steps on the primary controller: stage a change, stop slurmctld for it, and make it live."""

from typing import Callable, Dict, Tuple

from ..._errors import ClusterError, RefusedError
from ..._files import write_atomically
from ..._known_hardware import FILE_NAME, MAX_MIB
from ..host.files import make_folder, read_text
from ..host.managed_file import NOTHING, RESTART_ALL, texts_of
from . import partition_states
from .difference import Change
from .journal import Journal, remove_journal, staged_path, write_journal
from .loading import START, load, roll_back, slurmctld_of
from .plan import Accounts
from .primary import Primary
from .results import Outcome, Review
from .review import guard, reaching_controller, review


def stage(primary: Primary, change: Change, check_mode: bool, warn: Callable[[str], None]) -> Tuple[Review, bool]:
    """Check the change, and say whether it is one. Without services to manage, this is also the time to write it."""
    in_play, manage_services = not change.plan.left_out.primary, primary.options.manage_services
    for warning in change.plan.warnings:
        warn(warning)
    if change.pending and not in_play:
        raise RefusedError(
            "Nothing was changed. The configuration differs from the controller's, which --limit leaves out. "
            "Add slurm_controller to the limit."
        )
    checked_by = review(primary, change, check_mode, warn) if change.pending else ""
    action, reasons = change.action.kind, change.action.reasons
    if manage_services and in_play and action != RESTART_ALL and not slurmctld_of(primary, change).is_active():
        action, reasons = START, ["it is not running"]
    if change.journal:
        reasons = [*reasons, "an earlier run was left unfinished"]
    hardware_differs = in_play and _store_hardware(primary, change, dry=check_mode or change.pending)
    if change.pending and not check_mode:
        if manage_services:
            _update_journal(primary, change)
        else:
            primary.folder.write(change.plan.primary_files)
            _store_hardware(primary, change)
    why = "; ".join(reasons) or "no setting, node or partition changes"
    first = "Action: start all daemons. Why: this is the first configuration."
    summary = [f"Action: {action}. Why: {why}." if change.previous["slurm.conf"] is not None else first, checked_by]
    if action == NOTHING and change.previous["slurm.conf"] != change.wanted["slurm.conf"]:
        summary.append("Only the text changes. Slurm may log that slurm.conf differs until its next reconfigure.")
    if action != NOTHING and not manage_services:
        summary.append("Services are not managed, so the action is left to you.")
    result = Review(change.pending, action, " ".join(filter(None, summary)), staged_path(primary.folder.path))
    return result, change.pending or hardware_differs or action != NOTHING


def stop(primary: Primary, change: Change) -> Outcome:
    """Stop slurmctld, so that every slurmd can restart first, unless the change is refused after all."""
    if not slurmctld_of(primary, change).is_active():
        return Outcome()
    _update_journal(primary, change)
    try:
        guard(primary, change, Accounts([], []))
    except RefusedError as error:
        return roll_back(primary, change, error, {}, loaded=False)
    slurmctld_of(primary, change).do("stop")
    return Outcome()


def activate(primary: Primary, change: Change, action: str) -> Outcome:
    """Write the files and bring slurmctld onto them, or else back onto the previous ones."""
    states = _update_journal(primary, change) if change.pending else {}
    try:
        # Jobs have started since the change was staged.
        guard(primary, change, Accounts([], []))
    except RefusedError as error:
        return roll_back(primary, change, error, states, loaded=False)
    try:
        primary.folder.claim(change.plan.primary_files)
        declared = partition_states.newly_declared(change.olds[0], change.new)
        load(primary, change, change.wanted, action, {**states, **declared})
    except ClusterError as error:
        return roll_back(primary, change, error, states, loaded=True)
    _store_hardware(primary, change)
    remove_journal(primary.folder.path)
    return Outcome()


def _update_journal(primary: Primary, change: Change) -> Dict[str, str]:
    """Returns the partition states that were set by hand."""
    states = change.journal.partition_states if change.journal else {}
    with reaching_controller(primary, change) as slurm:
        if slurm:
            states = partition_states.set_by_hand(slurm.partitions(), change.olds[0])
    write_journal(primary.folder.path, Journal(change.previous, texts_of(change.plan.primary_files), states))
    return states


def _store_hardware(primary: Primary, change: Change, dry: bool = False) -> bool:
    """Returns whether the last known hardware differed."""
    path = primary.folder.path_of(FILE_NAME)
    if read_text(path, MAX_MIB) == change.plan.known_hardware:
        return False
    if not dry:
        make_folder(primary.folder.path)
        write_atomically(path, change.plan.known_hardware)
    return True
