"""Asks an isolated slurmctld about the jobs of the saved state: their requests, and their priorities."""

import contextlib
from typing import Dict, Iterator, List, Optional

from ..._runner import Runner
from ..host.state_folder import state_file_status
from ..job_requests import JobRequest, read_priorities
from .area import rehearsal_area
from .controller import TrialController
from .rehearsal import Side, frozen_controller
from .saved_state import saved_state

# The multifactor plugin writes this file each time it has calculated all priorities, and first at its start.
_WRITTEN_LAST = "priority_last_decay_ran"


def priorities_on(runner: Runner, folder: str, side: Side) -> Optional[Dict[str, int]]:
    """Return the priority by job number, or None if slurmctld does not start."""
    with _started(runner, folder, side) as controller:
        if not controller.answers():
            return None
        if controller.slurm.settings().get("PriorityType") == "priority/multifactor":
            # The copy may already have the file. slurmctld keeps that version when it writes a new one.
            is_copied = side.accounts and state_file_status(side.state_dir, [_WRITTEN_LAST])
            name = f"{_WRITTEN_LAST}.old" if is_copied else _WRITTEN_LAST
            controller.wait_for(lambda: state_file_status(controller.state_dir, [name]))
        return read_priorities(controller.slurm.runner)


def saved_job_requests(runner: Runner, folder: str, side: Side) -> List[JobRequest]:
    with _started(runner, folder, side) as controller:
        return controller.slurm.job_requests() if controller.answers() else []


@contextlib.contextmanager
def _started(runner: Runner, folder: str, side: Side) -> Iterator[TrialController]:
    with contextlib.ExitStack() as stack:
        area = stack.enter_context(rehearsal_area(runner))
        state = stack.enter_context(saved_state(area, side.state_dir))
        yield stack.enter_context(frozen_controller(area, folder, side, state))
