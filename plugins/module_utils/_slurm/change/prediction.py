"""What a change will lose, from a rehearsal on a state that is known to be the live one."""

import functools
import os
from typing import List, NamedTuple, Optional

from ..._errors import RefusedError
from ..client import SlurmClient
from ..host.managed_file import RECONFIGURE, Texts
from ..settings import Settings
from ..situation import Situation
from ..trial.files import beside_slurm_conf
from ..trial.output import cause_of_failure, new_errors
from ..trial.rehearsal import NoRehearsalError, Rehearsal, Side
from . import saving
from .compare import RELAUNCHES, Parsed
from .difference import Change
from .live import reaching_controller
from .losses import NONE_AT_RISK, AtRisk, at_risk, lost
from .primary import Primary


class Prediction(NamedTuple):
    settings: Optional[Settings] = None  # None if the controller does not answer
    before: Optional[Situation] = None  # as it answers, or else as it has saved; None if neither is known
    losses: Optional[AtRisk] = None  # None if they are not known
    said: str = ""  # what slurmctld gave as their reason
    failure: str = ""  # why it does not start on the new files and the saved state
    unseen: AtRisk = NONE_AT_RISK  # the reservations that an isolated slurmctld drops, whatever its files
    skipped: str = ""  # why there was no rehearsal, where there is something to lose


def predict(primary: Primary, change: Change) -> Prediction:
    """Raises if the state is stale, or cannot be saved."""
    with reaching_controller(primary, change) as slurm:
        if slurm:
            return _of_live_cluster(primary, change, slurm)
    state_dir = _state_dir(change.olds[0] or change.new)
    if not os.path.exists(os.path.join(state_dir, "job_state")):
        return Prediction()
    try:
        rehearsal = _rehearse(primary, change, state_dir, reconfigures=False)
    except NoRehearsalError as error:
        return Prediction(skipped=str(error))
    saved = next((old.situation for old in reversed(rehearsal.olds) if old.situation), None)
    return _compare(rehearsal, Prediction(before=saved), NONE_AT_RISK)


def _of_live_cluster(primary: Primary, change: Change, slurm: SlurmClient) -> Prediction:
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
        # A reservation of that name may have been changed, or made anew, since.
        is_doubtful = bool(missing) or _loses_a_reservation(rehearsal)
        for is_first in (True, False):
            # Reservations are written last, and only when they have changed, so the first wait may end too soon.
            if is_doubtful if is_first else _unsaved(rehearsal, missing):
                saving.save(slurm, state_dir, ["job_state", "node_state"], timeout)
                rehearsal = _rehearse(primary, change, state_dir, reconfigures)
                missing = _missing(rehearsal, missing, slurm)
    except NoRehearsalError as error:
        return known._replace(skipped=str(error))
    if _unsaved(rehearsal, missing):
        raise RefusedError(
            f"The state in {state_dir} is stale: it lacks the reservation {', '.join(_unsaved(rehearsal, missing))}, "
            "as after a full disk. slurmctld saves all of it every 5 minutes. Run again after that."
        )
    if not any(old.situation for old in rehearsal.olds):
        # The old files are broken, and the live cluster is all that there is to compare with.
        return _compare(rehearsal, known, missing)
    # These are saved, and are lost at any start. A reservation may only be missing its QOS or licences.
    unseen = NONE_AT_RISK._replace(reservations=missing.reservations)
    return _compare(rehearsal, known._replace(unseen=unseen), missing.without(unseen))


def _keeps_everything(primary: Primary, change: Change, state_dir: str, live: AtRisk, slurm: SlurmClient) -> bool:
    """Most changes do. The old files are needed only to tell what a change loses from what the isolation does."""
    rehearsal = _rehearse(primary, change._replace(old_texts=[], olds=[]), state_dir, reconfigures=False)
    return bool(rehearsal.new.situation) and not _missing(rehearsal, live, slurm)


def _missing(rehearsal: Rehearsal, live: AtRisk, slurm: SlurmClient) -> AtRisk:
    """What the live controller had and still has, and no rehearsed one does."""
    for seen in (*rehearsal.olds, rehearsal.new):
        live = lost(live, seen.situation) if seen.situation else live
    return live.without(lost(live, slurm.situation())) if live and rehearsal.new.situation else NONE_AT_RISK


def _loses_a_reservation(rehearsal: Rehearsal) -> bool:
    losses = _compare(rehearsal, Prediction(), NONE_AT_RISK).losses
    return bool(losses and losses.reservations)


def _unsaved(rehearsal: Rehearsal, missing: AtRisk) -> List[str]:
    """The reservations of which no rehearsed controller says that it has read them."""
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
        losses = losses.with_those_of(lost(at_risk(old), after))
    if known.settings and known.before:
        losses = losses.without(_already_gone(losses, known.before))
    earlier = [] if missing else [line for old in rehearsal.olds for line in old.log]
    return known._replace(losses=losses, said=new_errors(log, earlier) if losses else "")


def _already_gone(losses: AtRisk, live: Situation) -> AtRisk:
    """The saved state may still have these. And a start requeues some jobs that have ended with NODE_FAIL."""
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
    return parsed.conf.settings.get("statesavelocation", "/var/spool")
