"""Checks that a stopped slurmctld can be started. A controller kills every running job that its state does not list."""

from typing import Dict, List, Mapping, NamedTuple

from ..._hostlist import fold
from ..._wording import short_list
from ..host.state_folder import has_state, list_state_folder, state_dir_in
from .difference import Change
from .prediction import Prediction
from .primary import Primary

_MAX_LISTED = 10


class NodeReports(NamedTuple):
    """What the hosts that were reached have said about themselves."""

    jobs: Mapping[str, str] = {}  # by job number, one of the nodes that run the job
    have_joined: bool = False  # whether any host runs a daemon of this cluster, or holds its identity


def start_refusals(primary: Primary, change: Change, nodes: NodeReports, prediction: Prediction) -> List[str]:
    state_dir = state_dir_in(change.new.conf.settings)
    folders = [state_dir, *(state_dir_in(old.conf.settings) for old in change.olds if old)]
    saved_in = next(filter(has_state, folders), None)
    if not saved_in:
        return [_lost_state(state_dir, nodes)] if nodes.jobs or _has_run_before(primary, change, nodes) else []
    if prediction.settings:
        # A backup controller has taken over, and saves its state before it hands back.
        return []
    if prediction.before:
        known = {number for number, job in prediction.before.jobs.items() if job.state != "PENDING"}
        unknown, verdict = {job: node for job, node in nodes.jobs.items() if job not in known}, "does not list"
    else:
        unknown, verdict = _without_a_script(saved_in, nodes.jobs), "cannot be read here, and may not list"
    if not unknown:
        return []
    return [
        f"slurmctld is stopped, and its state in {saved_in} {verdict} {_in_words(unknown)}. slurmctld would kill them. "
        "Check that the current state is mounted there. Otherwise wait for those jobs, which run without a controller."
    ]


def _has_run_before(primary: Primary, change: Change, nodes: NodeReports) -> bool:
    previous = change.previous["slurm.conf"]
    if change.journal and (not previous or primary.folder.is_foreign("slurm.conf", previous)):
        # An interrupted first run may have started the other daemons.
        return False
    return nodes.have_joined or bool(
        primary.release and previous and not primary.folder.is_foreign("slurm.conf", previous)
    )


def _lost_state(state_dir: str, nodes: NodeReports) -> str:
    kills = f"kill {_in_words(nodes.jobs)}, " if nodes.jobs else ""
    return (
        f"slurmctld is stopped, and {state_dir} holds no state, although this cluster has been configured before. "
        f"slurmctld would {kills}forget all pending jobs, drains and reservations, and use job ids again. "
        "If that folder is a mount, mount it. If the state is lost, run hpcops.cluster.restore."
    )


def _without_a_script(state_dir: str, jobs: Mapping[str, str]) -> Dict[str, str]:
    """The state has a folder for each batch job. Nothing but slurmctld can find the other jobs in it."""
    folders = {name for digit in range(10) for name in list_state_folder(state_dir, f"hash.{digit}")} if jobs else set()
    return {job: node for job, node in jobs.items() if f"job.{job}" not in folders}


def _in_words(jobs: Mapping[str, str]) -> str:
    numbers = sorted(jobs, key=int)
    noun = "jobs" if len(numbers) > 1 else "job"
    return f"the running {noun} {short_list(numbers, _MAX_LISTED)} on {fold(set(jobs.values()))}"
