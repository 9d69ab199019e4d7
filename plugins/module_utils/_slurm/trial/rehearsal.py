"""Runs an isolated slurmctld on a copy of the saved state, with the old files and with the new files."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import List, NamedTuple, Optional, Sequence

from ..._errors import ClusterError, CommandError
from ..._runner import Runner
from ..host.managed_file import Texts
from ..situation import Situation
from .area import TrialArea, trial_area
from .controller import TrialController, trial_controller
from .saved_state import SavedState, saved_state


class NoRehearsalError(ClusterError):
    """This host or user cannot rehearse. The message completes "No rehearsal ran, since"."""


class Side(NamedTuple):
    files: Texts
    state_dir: str
    runner: Optional[Runner] = None  # set to use a Slurm other than the installed one


class Seen(NamedTuple):
    situation: Optional[Situation]  # None if slurmctld did not start
    log: List[str]


class Rehearsal(NamedTuple):
    olds: List[Seen]
    new: Seen


def rehearse(runner: Runner, folder: str, olds: Sequence[Side], new: Side, reconfigures: bool) -> Rehearsal:
    """With `reconfigures`, a running slurmctld rereads the new files. Otherwise a new slurmctld starts on them."""
    with trial_area(runner) as area, contextlib.ExitStack() as stack:
        if not area:
            raise NoRehearsalError("that needs munged and a network namespace")
        try:
            states = {
                path: stack.enter_context(saved_state(area, path)) for path in {s.state_dir for s in (*olds, new)}
            }
        except PermissionError as error:
            raise NoRehearsalError(
                f"this user cannot read {error.filename}. Set ansible_become for this host"
            ) from error
        if reconfigures and len(olds) == 1:
            rehearsal = _reconfigure(area, folder, olds[0], new, states[new.state_dir])
            if rehearsal:
                return rehearsal
        with ThreadPoolExecutor(len(olds) + 1) as pool:
            # -R also restores the settings that were changed by hand, which the live slurmctld has.
            started = [pool.submit(_start, area, folder, old, states[old.state_dir], "-R") for old in olds]
            after = _start(area, folder, new, states[new.state_dir])
            return Rehearsal([future.result() for future in started], after)


def _start(area: TrialArea, folder: str, side: Side, state: SavedState, *options: str) -> Seen:
    area = area._replace(runner=side.runner or area.runner)
    with trial_controller(area, folder, side.files, state, *options) as controller:
        return _ask(controller)


def _reconfigure(area: TrialArea, folder: str, old: Side, new: Side, state: SavedState) -> Optional[Rehearsal]:
    """Return None if slurmctld does not start on the old files."""
    with trial_controller(area, folder, old.files, state, "-R") as controller:
        before = _ask(controller)
        if not before.situation:
            return None
        controller.write(new.files, state)
        try:
            controller.slurm.reconfigure()
        except CommandError as error:
            controller.check_time_limit()
            return Rehearsal([before], Seen(None, [*controller.log, f"fatal: {error}"]))
        return Rehearsal([before], _ask(controller))


def _ask(controller: TrialController) -> Seen:
    return Seen(controller.slurm.situation() if controller.answers() else None, controller.log)
