"""Predicts what a change will lose, by rehearsing it on an up-to-date copy of the saved state."""

import functools
import os
from typing import List, NamedTuple, Optional

from ..._errors import RefusedError
from ..client import SlurmClient
from ..host.managed_file import RECONFIGURE, Texts
from ..host.state_folder import has_state, state_dir_in
from ..settings import Settings
from ..situation import Situation
from ..trial.files import beside_slurm_conf
from ..trial.output import cause_of_failure, dropped_at_start, new_errors
from ..trial.rehearsal import NoRehearsalError, Rehearsal, Side
from . import saving
from .compare import RELAUNCHES, Parsed
from .difference import Change
from .live import reaching_controller
from .losses import NONE_AT_RISK, AtRisk, at_risk, lost
from .primary import Primary


class Prediction(NamedTuple):
    settings: Optional[Settings] = None  # None if the controller does not answer
    before: Optional[Situation] = None  # from the controller, or else from its saved state; None if unknown
    losses: Optional[AtRisk] = None  # None if unknown
    said: str = ""  # the reason that slurmctld logged for the losses
    failure: str = ""  # why slurmctld does not start with the new files and the saved state
    unseen: AtRisk = NONE_AT_RISK  # the reservations that an isolated slurmctld drops with any files
    dropped: str = ""  # if the old files do not start, what slurmctld logs about jobs that the new files drop
    skipped: str = ""  # why no rehearsal ran, if there is something to lose


def predict(primary: Primary, change: Change) -> Prediction:
    """Raise an error if the saved state is stale, or if slurmctld cannot save its state."""
    with reaching_controller(primary, change) as slurm:
        if slurm:
            return _predict_for_live_cluster(primary, change, slurm)
    state_dir = _state_dir(change.olds[0] or change.new)
    if not has_state(state_dir):
        return Prediction()
    try:
        rehearsal = _rehearse(primary, change, state_dir, reconfigures=False)
        if rehearsal.new.situation and not any(old.situation for old in rehearsal.olds):
            # The old files do not start. In their place, the new files are started with the state's own partitions.
            rehearsal = _rehearse(
                primary, change._replace(old_texts=[change.wanted], olds=[change.new]), state_dir, False
            )
            # What both sides drop, such as the jobs of a missing node, shows only in the log.
            dropped = dropped_at_start(rehearsal.olds[0].log if rehearsal.olds[0].situation else rehearsal.new.log)
            if dropped:
                return Prediction(dropped=dropped)
    except NoRehearsalError as error:
        return Prediction(skipped=str(error))
    saved = next((old.situation for old in reversed(rehearsal.olds) if old.situation), None)
    return _compare(rehearsal, Prediction(before=saved), NONE_AT_RISK)


def _predict_for_live_cluster(primary: Primary, change: Change, slurm: SlurmClient) -> Prediction:
    settings = slurm.settings()
    state_dir, timeout = settings.get("StateSaveLocation") or "", primary.options.timeout
    reconfigures = change.action.kind == RECONFIGURE and change.release < RELAUNCHES
    if not os.access(state_dir, os.R_OK | os.X_OK) and (os.geteuid() or not os.path.isdir(state_dir)):
        why = f"this user cannot read {state_dir} here. Set ansible_become for the host"
        return Prediction(settings, slurm.situation(), skipped=why)
    saving.check_room(state_dir)
    with saving.while_it_saves(slurm, state_dir, [] if saving.has_just_saved(state_dir) else ["job_state"], timeout):
        live = slurm.situation()
    known = Prediction(settings, live)
    try:
        if not reconfigures and _keeps_everything(primary, change, state_dir, at_risk(live), slurm):
            return known._replace(losses=NONE_AT_RISK)
        rehearsal = _rehearse(primary, change, state_dir, reconfigures)
        missing = _missing(rehearsal, at_risk(live), slurm)
        # A reservation may have been changed or recreated since the state was saved.
        is_doubtful = bool(missing) or _loses_a_reservation(rehearsal)
        for is_first in (True, False):
            # Reservations are written last, and only when they have changed, so the first wait may end too soon.
            if is_doubtful if is_first else _unsaved_reservations(rehearsal, missing):
                saving.save(slurm, state_dir, ["job_state", "node_state"], timeout)
                rehearsal = _rehearse(primary, change, state_dir, reconfigures)
                missing = _missing(rehearsal, missing, slurm)
    except NoRehearsalError as error:
        return known._replace(skipped=str(error))
    unsaved = _unsaved_reservations(rehearsal, missing)
    if unsaved:
        raise RefusedError(
            f"The state in {state_dir} is stale: it lacks the reservation {', '.join(unsaved)}, "
            "possibly after a full disk. slurmctld saves its complete state every 5 minutes. Wait, and run again."
        )
    if not any(old.situation for old in rehearsal.olds):
        # The old files are broken, so compare with the running cluster only.
        return _compare(rehearsal, known, missing)
    # These items are saved, but any start loses them. A reservation may only lack its QOS or licences in the trial.
    unseen = NONE_AT_RISK._replace(reservations=missing.reservations)
    return _compare(rehearsal, known._replace(unseen=unseen), missing.without(unseen))


def _keeps_everything(primary: Primary, change: Change, state_dir: str, live: AtRisk, slurm: SlurmClient) -> bool:
    """Try the new files alone. The old files are needed only to tell real losses from effects of the isolation."""
    rehearsal = _rehearse(primary, change._replace(old_texts=[], olds=[]), state_dir, reconfigures=False)
    return bool(rehearsal.new.situation) and not _missing(rehearsal, live, slurm)


def _missing(rehearsal: Rehearsal, live: AtRisk, slurm: SlurmClient) -> AtRisk:
    """Return what the running controller still has, but no rehearsed controller has."""
    for seen in (*rehearsal.olds, rehearsal.new):
        live = lost(live, seen.situation) if seen.situation else live
    return live.without(lost(live, slurm.situation())) if live and rehearsal.new.situation else NONE_AT_RISK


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
    return known._replace(losses=losses, said=new_errors(log, earlier) if losses else "")


def _already_ended(losses: AtRisk, live: Situation) -> AtRisk:
    """The saved state may still contain ended items, and a start requeues some jobs that ended with NODE_FAIL."""
    return AtRisk(
        {number: job for number, job in live.jobs.items() if job.has_ended},
        {},
        {name: found for name, found in losses.reservations.items() if name not in live.reservations},
    )


def _rehearse(primary: Primary, change: Change, state_dir: str, reconfigures: bool) -> Rehearsal:
    side = functools.partial(_side, primary.folder.path, change)
    olds: List[Side] = [side(texts, state_dir) for texts, old in zip(change.old_texts, change.olds) if old]
    new_dir = state_dir if os.path.realpath(_state_dir(change.new)) == os.path.realpath(state_dir) else None
    return primary.rehearse(olds, side(change.wanted, new_dir or _state_dir(change.new)), reconfigures)


def _side(folder: str, change: Change, texts: Texts, state_dir: str) -> Side:
    return Side(beside_slurm_conf(folder, texts, change.files), state_dir)


def _state_dir(parsed: Parsed) -> str:
    return state_dir_in(parsed.conf.settings)
