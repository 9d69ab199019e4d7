"""Runs an isolated slurmctld on a copy of the saved state, with the old files and with the new files."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, List, NamedTuple, Optional, Sequence

from ..._errors import CommandError
from ..._runner import Runner
from ..host.managed_file import Texts
from ..situation import Situation
from .account_cache import AccountCache
from .area import TrialArea, rehearsal_area
from .controller import TrialController, trial_controller
from .files import Edits
from .saved_state import SavedState, saved_state


class Side(NamedTuple):
    """The cluster before a change, or after it."""

    files: Texts
    state_dir: str
    runner: Optional[Runner] = None  # set to use a Slurm other than the installed one
    accounts: Optional[AccountCache] = None  # without it, the settings of accounting are omitted
    keeps_manual_settings: bool = False  # whether what was set with scontrol is restored from the state

    @property
    def options(self) -> List[str]:
        return ["-R"] if self.keeps_manual_settings else []

    @property
    def frozen(self) -> Edits:
        return Edits(is_frozen=True, has_accounts=bool(self.accounts))


class Seen(NamedTuple):
    situation: Optional[Situation]  # None if slurmctld did not start
    log: List[str]


class Rehearsal(NamedTuple):
    olds: List[Seen]
    new: Seen


def rehearse(runner: Runner, folder: str, olds: Sequence[Side], new: Side, reconfigures: bool) -> Rehearsal:
    """With `reconfigures`, a running slurmctld rereads the new files. Otherwise a new slurmctld starts on them."""
    olds = [old._replace(keeps_manual_settings=True) for old in olds]
    with rehearsal_area(runner) as area, contextlib.ExitStack() as stack:
        states = {path: stack.enter_context(saved_state(area, path)) for path in {s.state_dir for s in (*olds, new)}}
        if reconfigures and len(olds) == 1:
            rehearsal = _reconfigure(area, folder, olds[0], new, states[new.state_dir])
            if rehearsal:
                return rehearsal
        with ThreadPoolExecutor(len(olds) + 1) as pool:
            started = [pool.submit(_start, area, folder, old, states[old.state_dir]) for old in olds]
            after = _start(area, folder, new, states[new.state_dir])
            return Rehearsal([future.result() for future in started], after)


@contextlib.contextmanager
def frozen_controller(area: TrialArea, folder: str, side: Side, state: SavedState) -> Iterator[TrialController]:
    area = area._replace(runner=side.runner or area.runner)
    with trial_controller(area, folder, side.files, side.frozen) as controller:
        state.copy_to(area, controller.state_dir, side.accounts)
        with controller.running(*side.options):
            yield controller


def _start(area: TrialArea, folder: str, side: Side, state: SavedState) -> Seen:
    with frozen_controller(area, folder, side, state) as controller:
        return _ask(controller)


def _reconfigure(area: TrialArea, folder: str, old: Side, new: Side, state: SavedState) -> Optional[Rehearsal]:
    """Return None if slurmctld does not start on the old files. It cannot load other accounts while it runs."""
    with frozen_controller(area, folder, old._replace(accounts=new.accounts), state) as controller:
        before = _ask(controller)
        if not before.situation:
            return None
        controller.write(new.files, new.frozen)
        try:
            controller.slurm.reconfigure()
        except CommandError as error:
            controller.check_time_limit()
            return Rehearsal([before], Seen(None, [*controller.log, f"fatal: {error}"]))
        return Rehearsal([before], _ask(controller))


def _ask(controller: TrialController) -> Seen:
    return Seen(controller.slurm.situation() if controller.answers() else None, controller.log)
