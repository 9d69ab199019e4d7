"""Makes slurmctld save its complete state, and verifies the copy by loading it in an isolated slurmctld."""

import os
import re
import tempfile
from typing import Dict, NamedTuple, Optional, Sequence

from ..._errors import CommandError, InputError, RefusedError
from ..._runner import Runner
from ..change.saving import check_room, save
from ..client import SlurmClient
from ..host.files import read_text
from ..host.services import last_errors
from ..host.state_folder import state_file_status, wait_until_saved
from ..situation import JobState, Situation
from ..trial.area import NoRehearsalError
from ..trial.rehearsal import Seen, Side, rehearse
from .pieces import Piece
from .state import next_job_id, unpack_state

_PARTITION = "PartitionName=hpcops-backup"
_USAGE_FILES = ("assoc_usage", "qos_usage")
_NEEDED_FILES = ("node_state", "part_state", "resv_state", "trigger_state")
_LOST_SCRIPT = re.compile(r"Script for JobId=(?:\S+\()?([0-9]+)\)? lost")


class Proof(NamedTuple):
    next_job_id: Optional[int]
    seen: Optional[Seen]
    skipped: str = ""  # why the copy was not verified; follows the word "since" in a warning


def save_everything(slurm: SlurmClient, state_dir: str, has_usage: bool) -> None:
    check_room(state_dir)
    save(slurm, state_dir, ["job_state"], slurm.runner.timeout)
    # slurmctld saves its usage counters only every five minutes, when it stops, and when a partition is deleted.
    # Until then, a new cluster also lacks files that Slurm 26.05 needs in order to restart.
    missing = [name for name in _NEEDED_FILES if not state_file_status(state_dir, [name])]
    names = [*missing, *(_USAGE_FILES if has_usage else ())]
    if not names:
        return
    before = state_file_status(state_dir, names)
    slurm.runner.attempt(["scontrol", "create", _PARTITION, "Hidden=YES", "State=INACTIVE"])
    slurm.runner.run(["scontrol", "delete", _PARTITION])
    if not wait_until_saved(state_dir, names, before, slurm.runner.timeout):
        raise RefusedError(f"slurmctld has not saved {', '.join(names)} in {state_dir}. See slurmctld's log.")


def prove(runner: Runner, config_dir: str, folder: str, pieces: Sequence[Piece]) -> Proof:
    """Raises if slurmctld starts with an empty state but not with the copy."""
    files = {"slurm.conf": read_text(os.path.join(config_dir, "slurm.conf"))}
    with tempfile.TemporaryDirectory(dir=folder) as copy:
        unpack_state(folder, pieces, copy, with_scripts=False)
        number = next_job_id(copy)
        try:
            seen = rehearse(runner, config_dir, [], Side(files, copy), False).new
            if seen.situation:
                return Proof(number, seen)
            empty = rehearse(runner, config_dir, [], Side(files, f"{copy}/none"), False).new
        except (NoRehearsalError, CommandError, InputError) as error:
            return Proof(number, None, str(error).rstrip("."))
    errors = last_errors("\n".join(seen.log))
    if empty.situation:
        raise RefusedError(f"slurmctld cannot load the copy of its state. It says: {errors}")
    return Proof(number, None, f"an isolated slurmctld does not start on these files. It says: {errors}")


def jobs_in_copy(seen: Optional[Seen], before: Optional[Situation], after: Optional[Situation]) -> Dict[str, JobState]:
    """Return the unfinished jobs. Raises if the copy lacks a job that slurmctld had before and after copying."""
    expected = {}
    if before and after:
        expected = {key: job for key, job in before.jobs.items() if key in after.jobs and not after.jobs[key].has_ended}
    if not seen or not seen.situation:
        return {key: job for key, job in before.jobs.items() if not job.has_ended} if before else {}
    copied = seen.situation.jobs
    lost = (expected.keys() - copied.keys()) | (expected.keys() & set(_LOST_SCRIPT.findall("\n".join(seen.log))))
    if lost:
        named = ", ".join(expected[key].id for key in sorted(lost, key=int)[:10])
        raise RefusedError(
            f"The saved state lacks {len(lost):,} of the controller's jobs, or their scripts: {named}. A restart of "
            "slurmctld would lose these jobs too. See slurmctld's log, and requeue or cancel the jobs."
        )
    # Without slurmdbd, the isolated controller ends some jobs that the live one keeps.
    jobs = {**copied, **{key: job for key, job in expected.items() if copied[key].has_ended}}
    return {key: job for key, job in jobs.items() if not job.has_ended}
