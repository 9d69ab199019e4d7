"""The controller state that a change could lose: jobs, drains, reservations and partition states."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, List, Mapping, NamedTuple, Tuple

from .._errors import ParseError
from .._runner import Runner
from .jobs import WAITING, format_option, new_mark, split_records
from .nodes import Node, read_nodes
from .partitions import read_partitions

_JOBS_COMMAND = ("squeue", "--all", "--noheader", "--local", "--states=all")
_JOB_FIELDS = (
    *("JobID", "JobArrayID", "UserName", "Account", "Partition", "State", "Reason", "NodeList", "ReqNodes"),
    *("ExcNodes", "RestartCnt"),
)
_ENDED = frozenset((
    *("COMPLETED", "COMPLETING", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "STAGE_OUT"),
))  # fmt: skip


class JobState(NamedTuple):
    number: str  # unique to the record; an array's pending tasks keep their number until the last task starts
    id: str  # as users know it: 7, 7_3 or 7_[4-9]
    user: str
    account: str
    partition: str  # a pending job may name several, with commas
    state: str
    reason: str
    nodes: str  # this and the next two are hostlists
    required_nodes: str
    excluded_nodes: str
    restarts: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def is_running(self) -> bool:
        """Whether the job is running or suspended."""
        return self.state not in _ENDED and self.state not in WAITING

    @property
    def hostlists(self) -> Tuple[str, ...]:
        return self.nodes, self.required_nodes, self.excluded_nodes


class Reservation(NamedTuple):
    nodes: str  # a hostlist
    partition: str
    flags: List[str]
    end: int  # in seconds since the epoch


class Situation(NamedTuple):
    jobs: Dict[str, JobState]  # by number, including ended jobs that the controller still lists
    nodes: Dict[str, Node]
    reservations: Dict[str, Reservation]
    partitions: Dict[str, str]  # their states
    partition_keys: Mapping[str, Mapping[str, str]] = {}  # all that Slurm prints of each partition


def read_situation(runner: Runner) -> Situation:
    mark = new_mark()
    with ThreadPoolExecutor(1) as pool:
        # Reading the jobs takes as long as all the other commands together.
        jobs = pool.submit(runner.run, [*_JOBS_COMMAND, format_option(_JOB_FIELDS, mark)])
        nodes = {node.name: node for node in read_nodes(runner)}
        reservations = parse_reservations(runner.run(["scontrol", "--oneliner", "show", "reservations"]))
        partitions = read_partitions(runner)
    return Situation(
        {job.number: job for job in parse_job_states(jobs.result(), mark)},
        nodes,
        reservations,
        {partition.name: partition.state for partition in partitions},
        {partition.name: partition.printed for partition in partitions},
    )


def read_each_task(runner: Runner) -> List[JobState]:
    """Return the jobs with a row for each task of an array. Tasks that have never started share one number."""
    mark = new_mark()
    return parse_job_states(runner.run([*_JOBS_COMMAND, "--array", format_option(_JOB_FIELDS, mark)]), mark)


def parse_job_states(text: str, mark: str) -> List[JobState]:
    return list(map(JobState._make, split_records(text, mark, len(_JOB_FIELDS))))


def parse_reservations(text: str) -> Dict[str, Reservation]:
    found = re.findall(
        r"^ReservationName=(.*?) StartTime=\S+ EndTime=(\d+) .*?Nodes=(\S*) .*? PartitionName=(\S*) Flags=(\S*)",
        text.replace("=(null)", "="),
        re.MULTILINE,
    )
    if not found and text.strip() != "No reservations in the system":
        raise ParseError(f"`scontrol show reservations` printed something else. It began: {text[:200]!r}")
    return {name: Reservation(nodes, part, flags.split(","), int(end)) for name, end, nodes, part, flags in found}
