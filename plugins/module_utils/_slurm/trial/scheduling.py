"""Asks Slurm's scheduler which pending jobs can never start, by running it on a cluster that is empty and healthy.

On the real cluster a job's reason proves little: Slurm gives only the first obstacle, which is usually temporary. So
the trial ends all running jobs, makes every node and partition available, and lifts holds, dependencies, start times
and reservations. A job that still does not start will not start on the real cluster either.
"""

import contextlib
import re
from typing import Collection, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set

from ..._hostlist import expand
from ..._runner import Runner, in_batches
from ..jobs import format_option, new_mark, split_records
from .area import rehearsal_area
from .controller import TrialController, trial_controller
from .files import Edits
from .rehearsal import Side
from .saved_state import saved_state

Features = Mapping[str, Sequence[str]]

# Every node has this port, which never answers. slurmctld then waits, and does not mark the nodes as failed.
_SLURMD_PORT = 6818
# An array whose tasks have been split up ignores its throttle, and would fill the cluster.
_STARTS_PER_CYCLE = 500
_SETTINGS = {
    "slurmdport": str(_SLURMD_PORT),
    "slurmdtimeout": "0",
    "messagetimeout": "100",
    "tcptimeout": "100",
    # With bf_min_prio_reserve, a waiting job does not keep the scheduler from trying the jobs behind it.
    "schedulerparameters": "sched_interval=1,batch_sched_delay=0,max_sched_time=50,bf_interval=-1,"
    "bf_min_prio_reserve=4294967293,default_queue_depth=10000000,"
    f"sched_max_job_start={_STARTS_PER_CYCLE}",
    "schedulertype": "sched/backfill",
    "completewait": "0",
    "enforcepartlimits": "NO",
    **dict.fromkeys(("dependencyparameters", "downnodes", "healthcheckinterval", "prologslurmctld", "licenses"), ""),
    **dict.fromkeys(("epilogslurmctld", "prologflags", "jobcontainertype", "namespacetype"), ""),
}
# slurmctld ends the jobs of a node that is down as it starts.
_NODE_KEYS = {"state": "DOWN", "port": ""}
_OMITTED_STATE = ("node_state", "resv_state")
_STARTED = re.compile(r"sched: Allocate JobId=(\d+)\S* NodeList=(\S+)")
# A job may have one of these reasons only because of another waiting job.
_BEHIND_ANOTHER_JOB = ("Priority", "None", "ReqNodeNotAvail", "Nodes required for job")
# Slurm compares limits with what a job really gets, such as whole nodes, only when the job starts. A cycle takes 1 s.
_EXACT_CYCLES = 5
_JOBS_PER_COMMAND = 5000
WITHOUT_AN_ACCOUNT = ("InvalidAccount", "InvalidQOS")


class _Waiting(NamedTuple):
    job: str  # the number of the job, or of its array
    tasks: str  # N/A, one task of an array, or the range of tasks that still share a record
    partition: str
    priority: str
    reason: str

    @property
    def is_range(self) -> bool:
        return self.tasks != "N/A" and not self.tasks.isdecimal()

    @property
    def name(self) -> str:
        """For a range this names the complete array."""
        return f"{self.job}_{self.tasks}" if self.tasks.isdecimal() else self.job


def never_starting(
    runner: Runner, folder: str, side: Side, jobs: Collection[str], features: Features
) -> Optional[Dict[str, str]]:
    """Return Slurm's reason for each of the `jobs` that cannot start, or None if slurmctld does not start.

    `jobs` has the numbers of jobs or of arrays. `features` lists the nodes for each list of features, which a node
    otherwise gets only when its slurmd registers.
    """
    edits = Edits(_SETTINGS, _NODE_KEYS, has_accounts=bool(side.accounts))
    with contextlib.ExitStack() as stack:
        area = stack.enter_context(rehearsal_area(runner))
        state = stack.enter_context(saved_state(area, side.state_dir, jobs))
        controller = stack.enter_context(trial_controller(area, folder, side.files, edits, _SLURMD_PORT))
        state = state._replace(files=[name for name in state.files if name not in _OMITTED_STATE])
        state.copy_to(area, controller.state_dir, side.accounts)
        stack.enter_context(controller.running("-i", *side.options))
        if not controller.answers():
            return None
        scheduler = _Scheduler(controller)
        invalid = scheduler.prepare(set(jobs), features)
        return {**invalid, **scheduler.run(set(jobs) - invalid.keys(), _EXACT_CYCLES if side.accounts else 0)}


class _Scheduler:
    def __init__(self, controller: TrialController) -> None:
        self._controller, self._slurm, self._runner = controller, controller.slurm, controller.slurm.runner
        self._tried: Set[str] = set()

    def prepare(self, jobs: Set[str], features: Features) -> Dict[str, str]:
        """Return the jobs that have lost their account or QOS. No job starts until the last command has run."""
        waiting = self._waiting()
        # On 24.11, an update would let such a job start without any QOS.
        invalid = {row.job: row.reason for row in waiting if row.job in jobs and row.reason in WITHOUT_AN_ACCOUNT}
        jobs = jobs - invalid.keys()
        self._cancel({row.job for row in waiting} - jobs)
        # One task stands for an array. A task with its own record is preferred, since an array may have thousands.
        kept = {row.job: row for row in sorted(waiting, key=lambda row: not row.is_range) if row.job in jobs}.values()
        self._tried = {row.name for row in kept}
        self._update(self._tried, "Dependency=", "ReservationName=", "StartTime=now")
        self._update({row.job for row in kept if row.is_range}, "ArrayTaskThrottle=1")
        for some in _in_parts({row.name for row in kept if row.priority == "0"}):
            self._runner.attempt(["scontrol", "release", ",".join(some)])
        for partition in self._slurm.partitions():
            if partition.state != "UP":
                self._slurm.set_partition_state(partition.name, "UP")
        for names, nodes in features.items():
            self._slurm.update_nodes(nodes, f"AvailableFeatures={names}", f"ActiveFeatures={names}")
        self._slurm.update_nodes(["ALL"], "State=IDLE")
        return invalid

    def run(self, undecided: Set[str], exact_cycles: int) -> Dict[str, str]:
        """Jobs that start use up nodes and limits, so they are ended, and the scheduler tries the others again.

        After `exact_cycles`, or once nothing starts, a job that waits only for busy nodes counts as one that can start.
        """
        never: Dict[str, str] = {}
        seen_starts = cycles = 0
        while undecided:
            cycles += 1
            self._wait_for_a_cycle()
            waiting = [row for row in self._waiting() if row.job in undecided and row.name in self._tried]
            starts = _STARTED.findall("\n".join(self._controller.complete_log()))[seen_starts:]
            seen_starts += len(starts)
            # With several partitions, the reason is that of the last one, and may be Resources where it never fits.
            fitting = {row.job for row in waiting if row.reason == "Resources" and "," not in row.partition}
            is_settled = not starts or (cycles > exact_cycles and len(starts) < _STARTS_PER_CYCLE)
            fitting = fitting if is_settled else set()
            remaining = {row.job for row in waiting} - fitting - {job for job, _ in starts}
            if not starts:
                reasons = {row.job: row.reason for row in waiting if row.job in remaining}
                certain = {job: text for job, text in reasons.items() if not text.startswith(_BEHIND_ANOTHER_JOB)}
                never.update(certain if certain or remaining != undecided else reasons)
                remaining -= never.keys()
            if remaining:
                self._cancel((undecided - remaining).union(job for job, _ in starts))
                self._free(sorted({node for _, nodes in starts for node in expand(nodes)}))
            undecided = remaining
        return never

    def _waiting(self) -> List[_Waiting]:
        mark, fields = new_mark(), ("ArrayJobID", "ArrayTaskID", "Partition", "PriorityLong", "Reason")
        text = self._runner.run(["squeue", "--all", "--noheader", "--states=PENDING", format_option(fields, mark)])
        return list(map(_Waiting._make, split_records(text, mark, len(fields))))

    def _wait_for_a_cycle(self) -> None:
        def cycles() -> str:
            # The main scheduler's counter comes first.
            return self._runner.run(["sdiag"]).partition("Total cycles:")[2].partition("\n")[0]

        before = cycles()
        self._controller.wait_for(lambda: cycles() != before)

    def _update(self, jobs: Iterable[str], *settings: str) -> None:
        """Slurm refuses to update some jobs, such as those of scrontab. They then wait with any files."""
        for some in _in_parts(jobs):
            self._runner.attempt(["scontrol", "update", f"JobId={','.join(some)}", *settings])

    def _cancel(self, jobs: Iterable[str]) -> None:
        for some in _in_parts(jobs):
            self._runner.attempt(["scancel", "--quiet", *some])

    def _free(self, nodes: Sequence[str]) -> None:
        """No slurmd confirms that a job has ended. slurmctld does not wait for that on a node that is down."""
        self._slurm.down(nodes, "trial")
        self._slurm.update_nodes(nodes, "State=IDLE")


def _in_parts(jobs: Iterable[str]) -> List[Sequence[str]]:
    return in_batches(sorted(jobs), _JOBS_PER_COMMAND)
