"""Predicts what a change will lose, by rehearsing it on an up-to-date copy of the saved state."""

import os
import re
from typing import Callable, List, NamedTuple, Optional

from ..._errors import RefusedError
from ..client import SlurmClient
from ..host.managed_file import NOTHING, RECONFIGURE, Texts
from ..host.state_folder import has_state, state_dir_in
from ..settings import Settings
from ..situation import Situation
from ..trial.area import NoRehearsalError
from ..trial.files import beside_slurm_conf
from ..trial.output import cause_of_failure, dropped_at_start, new_errors
from ..trial.rehearsal import Rehearsal, Side
from . import saving
from .account_sides import AccountSides
from .compare import RELAUNCHES, Parsed
from .difference import Change
from .live import reaching_controller
from .losses import NONE_AT_RISK, AtRisk, at_risk, lost
from .primary import Primary

_INVALID_RESERVATION = re.compile(r"Reservation .* has invalid (accounts|users|groups)")


class Prediction(NamedTuple):
    settings: Optional[Settings] = None  # None if the controller does not answer
    before: Optional[Situation] = None  # from the controller, or else from its saved state; None if unknown
    losses: Optional[AtRisk] = None  # None if unknown
    said: str = ""  # the reason that slurmctld logged for the losses
    failure: str = ""  # why slurmctld does not start with the new files and the saved state
    unseen: AtRisk = NONE_AT_RISK  # the reservations that an isolated slurmctld drops with any files
    dropped: str = ""  # if the old files do not start, what slurmctld logs about jobs that the new files drop
    skipped: str = ""  # why no rehearsal ran, if there is something to lose
    after: Optional[Situation] = None  # from the rehearsal; None if none ran, or if slurmctld did not start
    state_dir: str = ""
    accounts: AccountSides = AccountSides()


# Takes the running cluster's situation, or None if slurmctld is stopped.
FindAccounts = Callable[[Optional[Situation]], AccountSides]


def predict(primary: Primary, change: Change, find_accounts: FindAccounts = lambda _: AccountSides()) -> Prediction:
    """Raise an error if the saved state is stale, or if slurmctld cannot save its state."""
    with reaching_controller(primary, change) as slurm:
        if slurm:
            prediction = _predict_for_live_cluster(primary, change, slurm, find_accounts)
        else:
            prediction = _predict_from_saved_state(primary, change, find_accounts)
    # If services are not managed, the administrator may create a QOS between this run and the reconfigure.
    is_conclusive = prediction.after or (prediction.failure and primary.options.manage_services)
    if prediction.accounts.after and not is_conclusive:
        return predict(primary, change, lambda _: AccountSides(skipped="slurmctld does not start with the accounts"))
    return prediction


def side_before(primary: Primary, change: Change, known: Prediction, texts: Optional[Texts] = None) -> Side:
    """After a killed run, the last of the old sets of files is the one in place."""
    files = beside_slurm_conf(primary.folder.path, texts or change.old_texts[-1], change.files)
    return Side(files, known.state_dir, accounts=known.accounts.before, keeps_manual_settings=True)


def side_after(primary: Primary, change: Change, known: Prediction) -> Side:
    moves = os.path.realpath(_state_dir(change.new)) != os.path.realpath(known.state_dir)
    keeps_partitions = "keeppartinfo" in change.new.conf.settings.get("reconfigflags", "").lower()
    return Side(
        beside_slurm_conf(primary.folder.path, change.wanted, change.files),
        _state_dir(change.new) if moves else known.state_dir,
        accounts=known.accounts.after,
        keeps_manual_settings=change.action.kind == NOTHING or (_reconfigures(change) and keeps_partitions),
    )


def _predict_from_saved_state(primary: Primary, change: Change, find_accounts: FindAccounts) -> Prediction:
    state_dir = _state_dir(change.olds[0] or change.new)
    if not has_state(state_dir):
        return Prediction()
    known = Prediction(state_dir=state_dir, accounts=find_accounts(None))
    try:
        rehearsal = _rehearse(primary, change, known)
        if rehearsal.new.situation and not any(old.situation for old in rehearsal.olds):
            # The old files do not start. In their place, the new files are started with the state's own partitions.
            rehearsal = _rehearse(primary, change._replace(old_texts=[change.wanted], olds=[change.new]), known)
            # What both sides drop, such as the jobs of a missing node, shows only in the log.
            dropped = dropped_at_start(rehearsal.olds[0].log if rehearsal.olds[0].situation else rehearsal.new.log)
            if dropped:
                return Prediction(dropped=dropped)
    except NoRehearsalError as error:
        return Prediction(skipped=str(error))
    saved = next((old.situation for old in reversed(rehearsal.olds) if old.situation), None)
    return _compare(rehearsal, known._replace(before=saved), NONE_AT_RISK)


def _predict_for_live_cluster(
    primary: Primary, change: Change, slurm: SlurmClient, find_accounts: FindAccounts
) -> Prediction:
    settings = slurm.settings()
    state_dir, timeout = settings.get("StateSaveLocation") or "", primary.options.timeout
    if not os.access(state_dir, os.R_OK | os.X_OK) and (os.geteuid() or not os.path.isdir(state_dir)):
        why = f"this user cannot read {state_dir} here. Set ansible_become for the host"
        return Prediction(settings, slurm.situation(), skipped=why)
    saving.check_room(state_dir)
    with saving.while_it_saves(slurm, state_dir, [] if saving.has_just_saved(state_dir) else ["job_state"], timeout):
        live = slurm.situation()
        known = Prediction(settings, live, state_dir=state_dir, accounts=find_accounts(live))
    if change.action.kind == NOTHING and not live.reservations:
        # The accounts alone end no job as slurmctld loads them.
        return known._replace(losses=NONE_AT_RISK, after=live)
    try:
        if not _reconfigures(change):
            # Try the new files alone. The old files are needed only to tell losses from effects of the isolation.
            rehearsal = _rehearse(primary, change._replace(old_texts=[], olds=[]), known)
            if rehearsal.new.situation and not _missing(rehearsal, at_risk(live), slurm):
                return known._replace(losses=NONE_AT_RISK, after=rehearsal.new.situation)
        rehearsal = _rehearse(primary, change, known)
        missing = _missing(rehearsal, at_risk(live), slurm)
        # A reservation may have been changed or recreated since the state was saved.
        is_doubtful = bool(missing) or _loses_a_reservation(rehearsal)
        for is_first in (True, False):
            # Reservations are written last, and only when they have changed, so the first wait may end too soon.
            if is_doubtful if is_first else _unsaved_reservations(rehearsal, missing):
                saving.save(slurm, state_dir, _files_to_save(rehearsal), timeout)
                rehearsal = _rehearse(primary, change, known)
                missing = _missing(rehearsal, missing, slurm)
    except NoRehearsalError as error:
        return known._replace(skipped=str(error), accounts=AccountSides())
    unsaved = _unsaved_reservations(rehearsal, missing)
    if unsaved:
        raise RefusedError(
            f"The state in {state_dir} is stale: it lacks the reservation {', '.join(unsaved)}, "
            "possibly after a full disk. slurmctld saves its complete state every 5 minutes. Wait, and run again."
        )
    if change.action.kind == NOTHING:
        # Only the accounts change. What any start of slurmctld would lose is no effect of that.
        return _compare(rehearsal, known, NONE_AT_RISK)
    if known.accounts.after or not any(old.situation for old in rehearsal.olds):
        # The missing items are saved, but any start loses them.
        return _compare(rehearsal, known, missing)
    # Without the accounts, a reservation may only lack its QOS or its licences.
    unseen = NONE_AT_RISK._replace(reservations=missing.reservations)
    return _compare(rehearsal, known._replace(unseen=unseen), missing.without(unseen))


def _missing(rehearsal: Rehearsal, live: AtRisk, slurm: SlurmClient) -> AtRisk:
    """Return what the running controller still has, but no rehearsed controller has."""
    for seen in (*rehearsal.olds, rehearsal.new):
        live = lost(live, seen.situation) if seen.situation else live
    return live.without(lost(live, slurm.situation())) if live and rehearsal.new.situation else NONE_AT_RISK


def _files_to_save(rehearsal: Rehearsal) -> List[str]:
    """Any request to update a node makes slurmctld purge a reservation whose account or user no longer exists."""
    log = (line for old in rehearsal.olds for line in old.log)
    return ["job_state"] if any(map(_INVALID_RESERVATION.search, log)) else ["job_state", "node_state"]


def _loses_a_reservation(rehearsal: Rehearsal) -> bool:
    losses = _compare(rehearsal, Prediction(), NONE_AT_RISK).losses
    return bool(losses and losses.reservations)


def _unsaved_reservations(rehearsal: Rehearsal, missing: AtRisk) -> List[str]:
    """Return the missing reservations that no rehearsed controller logged as recovered."""
    log = [line for seen in (*rehearsal.olds, rehearsal.new) for line in seen.log] if missing.reservations else []
    read = {line.partition("Recovered state of reservation ")[2] for line in log}
    return sorted(set(missing.reservations) - read)


def _compare(rehearsal: Rehearsal, known: Prediction, missing: AtRisk) -> Prediction:
    olds = [old.situation for old in rehearsal.olds if old.situation]
    after, log = rehearsal.new
    if not after and not olds:
        return known._replace(skipped=f"an isolated slurmctld does not start on the state: {cause_of_failure(log)}")
    if not after:
        return known._replace(failure=cause_of_failure(log))
    losses = missing
    for old in olds:
        losses = losses.merged_with(lost(at_risk(old), after))
    if known.settings and known.before:
        losses = losses.without(_already_ended(losses, known.before))
    earlier = [] if missing else [line for old in rehearsal.olds for line in old.log]
    return known._replace(losses=losses, after=after, said=new_errors(log, earlier) if losses else "")


def _already_ended(losses: AtRisk, live: Situation) -> AtRisk:
    """The saved state may still contain ended items, and a start requeues some jobs that ended with NODE_FAIL."""
    return AtRisk(
        {number: job for number, job in live.jobs.items() if job.has_ended},
        {},
        {name: found for name, found in losses.reservations.items() if name not in live.reservations},
    )


def _rehearse(primary: Primary, change: Change, known: Prediction) -> Rehearsal:
    olds = [side_before(primary, change, known, texts) for texts, old in zip(change.old_texts, change.olds) if old]
    new, reconfigures = side_after(primary, change, known), bool(known.settings) and _reconfigures(change)
    # The option for manual settings only imitates a reconfigure.
    return primary.rehearse(olds, new._replace(keeps_manual_settings=change.action.kind == NOTHING), reconfigures)


def _reconfigures(change: Change) -> bool:
    """Whether the running process will read the files again. From 23.11, a reconfigure starts a new process."""
    return change.action.kind == RECONFIGURE and change.release < RELAUNCHES


def _state_dir(parsed: Parsed) -> str:
    return state_dir_in(parsed.conf.settings)
