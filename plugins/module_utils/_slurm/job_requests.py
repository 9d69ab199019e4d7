"""What each unfinished job asks for, which decides whether a change of limits or partitions affects it."""

from typing import Dict, List, NamedTuple, Optional

from .._runner import Runner
from .gres import parse_count, parse_tres
from .jobs import WAITING, format_option, new_mark, seconds_in, size_of, split_records

_COMMAND = ("squeue", "--all", "--noheader", "--local")
_FIELDS = (
    *("JobID", "JobArrayID", "ArrayJobID", "HetJobID", "State", "PriorityLong", "EndTime", "Reservation"),
    *("UserName", "Account", "Partition", "QOS", "TimeLimit", "tres-alloc", "Feature"),
)
_OTHER_REQUIREMENTS = (
    *("MinTime", "MaxNodes", "MinCpus", "MinMemory", "MinTmpDisk", "NumTasks", "cpus-per-task", "NTPerNode", "SCT"),
    *("ReqNodes", "ExcNodes", "OverSubscribe", "Contiguous", "AllocNodes"),
    *("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "cpus-per-tres", "mem-per-tres"),
)


class JobRequest(NamedTuple):
    number: str
    id: str  # as users know it: 7, 7_3 or 7_[4-9]
    submission: str  # the number of the job's array, or else of the job
    het_job: str
    state: str
    priority: str
    end_time: str
    reservation: str
    user: str
    account: str
    partition: str  # a pending job may name several, with commas
    qos: str  # the same
    time_limit: str
    tres: str  # requested or allocated
    features: str  # the value of --constraint
    other_requirements: str

    @property
    def is_pending(self) -> bool:
        return self.state in WAITING

    @property
    def is_heterogeneous(self) -> bool:
        return self.het_job not in ("N/A", "0")

    @property
    def kind(self) -> object:
        """Slurm treats all jobs of one kind alike, apart from when it starts them."""
        return self[self._fields.index("user") :]

    @property
    def minutes(self) -> Optional[int]:
        seconds = seconds_in(self.time_limit)
        return None if seconds is None else -(-seconds // 60)

    def tres_counts(self) -> Dict[str, int]:
        """Memory is in megabytes, as in Slurm's limits."""
        counts = {name.lower(): parse_count(value) for name, value in parse_tres(self.tres).items()}
        return {**counts, "mem": size_of(self.tres).memory_mb}


def read_job_requests(runner: Runner) -> List[JobRequest]:
    mark, fields, named = new_mark(), (*_FIELDS, *_OTHER_REQUIREMENTS), len(_FIELDS)
    records = split_records(runner.run([*_COMMAND, format_option(fields, mark)]), mark, len(fields))
    return [JobRequest._make([*record[:named], mark.join(record[named:])]) for record in records]


def read_priorities(runner: Runner) -> Dict[str, int]:
    """Return each pending job's priority, by job number."""
    words = runner.run([*_COMMAND, "--states=PENDING", "--Format=JobID: ,PriorityLong:"]).split()
    return dict(zip(words[::2], map(int, words[1::2])))
