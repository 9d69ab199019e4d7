"""The steps of a change on the primary controller: stage, stop slurmctld, activate, confirm and undo."""

import contextlib
import os
import time
from typing import Callable, Mapping, NamedTuple, Sequence, Tuple

from ..._errors import ClusterError, RefusedError
from ..._files import write_atomically
from ..._hostlist import fold
from ..._known_hardware import FILE_NAME, MAX_MIB
from ..host.files import make_folder, read_text
from ..host.managed_file import NOTHING, RESTART_ALL, texts_of
from ..host.survey import survey_files
from ..nodes import Node
from ..operations.admission import Claim, admit, check_admission
from . import confirmation, partition_states, removed_nodes
from .accounting_link import broken_link
from .difference import Change
from .journal import NO_JOURNAL, Journal, read_journal, remove_journal, staged_path, write_journal
from .live import reaching_controller
from .loading import LOADED, LOADING, NOT_LOADED, START, load, restore_drains, roll_back, slurmctld_of
from .prediction import predict
from .primary import Primary
from .registration import is_registered
from .results import Outcome, Problem, Review, problems_in_words
from .review import Verdict, guard, guard_again, guard_start, report, try_files
from .starting import NodeReports
from .summary import changed_values

Warn = Callable[[str], None]


class Staging(NamedTuple):
    """What the control node knows when a change is reviewed."""

    claim: Claim
    surveyed: Mapping[str, str]  # the checksums of the primary's files when the run began
    lost_devices: Mapping[str, str]  # by node
    changes_hosts: bool  # whether the run has anything to do on the other hosts
    is_preview: bool  # whether hosts must still be prepared; the review is then repeated
    nodes: NodeReports = NodeReports()


def stage(primary: Primary, change: Change, staging: Staging, check_mode: bool, warn: Warn) -> Tuple[Review, bool]:
    """Review the change, and return whether anything changes. If services are not managed, also write the files."""
    in_play, manage_services = not change.plan.left_out.primary, primary.options.manage_services
    _check_preconditions(primary, change, staging)
    for warning in change.plan.warnings:
        warn(warning)
    files = change.plan.primary_files
    checked_by, verdict = [], Verdict()
    if change.pending:
        checked_by.append(try_files(primary, change, check_mode or staging.is_preview, warn))
    if change.pending or change.accounts.affects_jobs:
        verdict = guard(primary, change, staging.lost_devices, previews_queue=check_mode)
        checked_by.append(report(change, verdict, warn))
    if change.pending:
        for warning in primary.folder.hand_edits(files, change.current):
            warn(warning)
    action, reasons = change.action.kind, change.action.reasons
    if manage_services and in_play and not slurmctld_of(primary, change).is_active():
        guard_start(primary, change, staging.nodes, verdict.prediction)
        action, reasons = (action, reasons) if action == RESTART_ALL else (START, ["it is not running"])
    if change.journal:
        reasons = [*reasons, "an earlier run was left unfinished"]
    hardware_differs = in_play and _store_hardware(primary, change, dry_run=True)
    is_change = change.pending or hardware_differs or action != NOTHING
    locks = (is_change or staging.changes_hosts) and not check_mode
    if locks:
        admit(primary.folder.path, staging.claim, manage_services)
    if is_change and not check_mode and not staging.is_preview:
        _begin(primary, change, verdict)

    if action == NOTHING and change.plan.changing_elsewhere:
        reasons = [*reasons, f"only the hosts that have {', '.join(change.plan.changing_elsewhere)} are affected"]
    why = "; ".join(reasons) or "no setting, node or partition changes"
    first = "Action: start all daemons. Why: this is the first configuration."
    summary = [f"Action: {action}. Why: {why}." if change.previous["slurm.conf"] is not None else first]
    summary += [changed_values(change.olds[0], change.new), *checked_by]
    if action == NOTHING and change.previous["slurm.conf"] != change.wanted["slurm.conf"]:
        summary.append("Only the text changes. Slurm may log that slurm.conf differs until its next reconfigure.")
    text = "\n".join([" ".join(filter(None, summary)), *verdict.forecast.notes])
    replaced = primary.folder.replaced(change.wanted, change.current, change.files)
    journal = read_journal(primary.folder.path) or NO_JOURNAL
    return Review(
        change.pending, action, text, staged_path(primary.folder.path), locks, replaced, journal.id
    ), is_change


def stop(primary: Primary, change: Change, warn: Warn) -> Outcome:
    """Check the change again, then stop slurmctld so that every slurmd can restart first."""
    if not slurmctld_of(primary, change).is_active():
        return Outcome()
    try:
        verdict = guard_again(primary, change)
        write_journal(primary.folder.path, _journal(primary, change, verdict)._replace(stopped_controller=True))
        slurmctld_of(primary, change).do("stop")
    except (ClusterError, OSError) as error:
        return roll_back(primary, change, change.journal or NO_JOURNAL, _error_message(error), NOT_LOADED, warn)
    return Outcome()


def activate(primary: Primary, change: Change, action: str, warn: Warn) -> Outcome:
    """Write the files and make slurmctld load them. Roll back if that fails."""
    journal, progress = change.journal or NO_JOURNAL, NOT_LOADED
    try:
        # New jobs may have been submitted since the change was staged.
        verdict = guard_again(primary, change)
        if action == START and not verdict.prediction.before:
            # slurmctld is down, so only its saved state shows which partitions were closed.
            with contextlib.suppress(ClusterError):
                verdict = verdict._replace(prediction=predict(primary, change))
        journal = _journal(primary, change, verdict)
        returning = removed_nodes.returning(primary.folder.path, change)
        if change.pending:
            write_journal(primary.folder.path, journal)
            removed_nodes.remember(primary.folder.path, change, journal.must_remain.drains)
        primary.folder.claim(change.plan.primary_files)
        progress = LOADING
        states = partition_states.wanted(journal.partition_states, change)
        load(primary, change, change.wanted, action, states, returning)
        restore_drains(primary.live_slurm(), {**returning, **journal.must_remain.drains}, warn)
        if returning:
            warn(f"{fold(returning)} was drained when it was removed, and is drained again. See `sinfo -R`.")
    except (ClusterError, OSError) as error:
        return roll_back(primary, change, journal, _error_message(error), progress, warn)
    return Outcome()


def confirm(primary: Primary, change: Change, nodes: Sequence[str], problems: Sequence[Problem], warn: Warn) -> Outcome:
    outcome = confirmation.confirm(primary, change, nodes, problems, warn)
    if not outcome.goes_back:
        _store_hardware(primary, change)
        removed_nodes.forget_present(primary.folder.path, change)
    return outcome


def abandon(primary: Primary, change: Change, problems: Sequence[Problem], warn: Warn) -> Outcome:
    """Roll back a change that a host could not write. No daemon has read the new files yet."""
    error = " ".join(problems_in_words(problems))
    return roll_back(primary, change, change.journal or NO_JOURNAL, error, NOT_LOADED, warn)


def undo(primary: Primary, change: Change, error: str, warn: Warn) -> Outcome:
    """Roll back a change that failed confirmation, after the other hosts have restored their files."""
    return roll_back(primary, change, change.journal or NO_JOURNAL, error, LOADED, warn)


def _check_preconditions(primary: Primary, change: Change, staging: Staging) -> None:
    try:
        check_admission(primary.folder.path, staging.claim, primary.options.manage_services)
    except RefusedError as error:
        raise RefusedError(f"Nothing was changed. {error}") from error
    now = survey_files(primary.options, change.plan.survey_key).files
    if any(checksum != (now[name].checksum if name in now else "") for name, checksum in staging.surveyed.items()):
        raise RefusedError("Nothing was changed. The controller's files changed during this run. Run it again.")
    if change.pending and change.plan.left_out.primary:
        raise RefusedError(
            "Nothing was changed. The configuration differs from the controller's, which --limit leaves out. "
            "Add slurm_controller to the limit."
        )


def _begin(primary: Primary, change: Change, verdict: Verdict) -> None:
    """Make the first write of the change: the journal, or the files if services are not managed."""
    if change.pending and primary.options.manage_services:
        write_journal(primary.folder.path, _journal(primary, change, verdict))
        return
    if change.pending:
        primary.folder.claim(change.plan.primary_files)
        primary.folder.put(change.wanted, change.files)
        remove_journal(primary.folder.path)
    _store_hardware(primary, change)


def _journal(primary: Primary, change: Change, verdict: Verdict) -> Journal:
    earlier, before = change.journal or NO_JOURNAL, verdict.prediction.before
    approved = texts_of(change.plan.primary_files)
    states = earlier.partition_states
    if before:
        states = partition_states.set_by_hand(before.partitions, change.olds[0])
    else:
        with reaching_controller(primary, change) as slurm:
            if slurm:
                before = slurm.situation()
                states = partition_states.set_by_hand(before.partitions, change.olds[0])
    is_down = not verdict.prediction.settings and change.action.kind != NOTHING
    journal = Journal(
        change.previous,
        approved,
        states,
        change.previous_written,
        earlier.stopped_controller and earlier.approved == approved and is_down,
        verdict.must_remain if before else earlier.must_remain,
        time.time(),
        [name for name, node in before.nodes.items() if not is_registered(node)] if before else [],
        [name for name, node in before.nodes.items() if _may_return_by_itself(node)] if before else earlier.down,
        earlier.was_linked or _is_linked(primary, change, verdict),
        earlier.id or os.urandom(8).hex(),
    )
    # No node can register while slurmctld is down, so keep the list from before it was stopped.
    return journal._replace(unregistered=earlier.unregistered) if journal.stopped_controller else journal


def _may_return_by_itself(node: Node) -> bool:
    return node.state == "down" and "DRAIN" not in node.flags


def _is_linked(primary: Primary, change: Change, verdict: Verdict) -> bool:
    settings = verdict.prediction.settings
    if not (settings and settings.has_slurmdbd):
        return False
    with reaching_controller(primary, change) as slurm:
        return bool(slurm and not broken_link(slurm, settings, (), 0))


def _error_message(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"A file cannot be written on the controller: {error}."
    return str(error)


def _store_hardware(primary: Primary, change: Change, dry_run: bool = False) -> bool:
    """Return whether the stored hardware differed from the plan."""
    path = primary.folder.path_of(FILE_NAME)
    if read_text(path, MAX_MIB) == change.plan.known_hardware:
        return False
    if not dry_run:
        make_folder(primary.folder.path)
        write_atomically(path, change.plan.known_hardware)
    return True
