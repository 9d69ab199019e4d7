"""The jobs that the controller holds, from `squeue`."""

import functools
import os
import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from .._errors import ParseError
from .._runner import Runner
from .gres import gpus_in_gres, gpus_in_tres, parse_count, parse_tres
from .times import duration_seconds

FIELDS = (
    *("JobArrayID", "JobID", "UserName", "Account", "Partition", "QOS", "State", "Reason", "NodeList", "BatchHost"),
    *("tres-alloc", "StartTime", "TimeUsed", "TimeLimit", "Name", "Command", "WorkDir", "STDOUT"),
    *("SubmitTime", "EligibleTime", "PriorityLong", "Dependency", "Licenses", "Reservation", "ReqNodes"),
    *("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "NumTasks", "MinCpus"),
)
# The states after PENDING are those of a pending job that was requeued or is held.
WAITING = frozenset(("PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"))
DETAILS_COMMAND = ("scontrol", "--all", "--details", "--oneliner", "--local", "show", "jobs")
# Without this variable, Slurm truncates a long list of array tasks.
_UNTRUNCATED_ARRAYS = {"SLURM_BITSTR_LEN": "0"}

_ID = re.compile(r"(\d+)(?:_(\d+)|_\[([\d,:-]+)(?:%\d+)?\]|\+(\d+))?")
_DURATION = re.compile(r"(?:(?:\d+-)?\d+:)?\d+:\d+")
_NO_TASK = "4294967294"


class JobId(NamedTuple):
    job: int
    task: Optional[int]  # of an array
    component: Optional[int]  # of a heterogeneous job
    tasks: int  # more than 1 if several pending array tasks share one record


class JobSize(NamedTuple):
    nodes: int
    cpus: int
    memory_mb: int
    gpus: int


class Job(NamedTuple):
    """One record of squeue. The fields are raw text, and the properties parse them on demand."""

    id: str  # 7, 7_3, 7_[4-9%2] or 7+1
    number: str  # unique to the record, also in an array
    user: str
    account: str  # empty where there is none, as are qos, nodes and command
    partition: str  # a pending job may name several, with commas
    qos: str
    state: str  # Slurm's upper-case name
    reason: str
    nodes: str  # a hostlist
    batch_host: str
    tres: str  # allocated, or requested while the job is pending
    start: str
    time_used: str
    time_limit: str
    name: str
    command: str
    work_dir: str
    stdout: str
    submit: str
    eligible: str
    priority: str
    dependency: str  # empty where there is none, as are the next two
    licenses: str
    reservation: str
    required_nodes: str
    per_job: str  # the requested GRES, such as gres/gpu:a100:2; N/A for none
    per_node: str
    per_socket: str
    per_task: str
    task_count: str
    cpus_per_node: str  # the minimum

    @property
    def tasks(self) -> int:
        return parse_job_id(self.id).tasks if "[" in self.id else 1

    @property
    def size(self) -> JobSize:
        """The GPU count is 0 if AccountingStorageTRES lacks GPUs: see `read_job_gpus`."""
        return size_of(self.tres)

    @property
    def start_time(self) -> Optional[int]:
        return int(self.start) if self.start.isdigit() else None

    @property
    def elapsed_seconds(self) -> int:
        return seconds_in(self.time_used) or 0

    @property
    def limit_seconds(self) -> Optional[int]:
        return seconds_in(self.time_limit)

    @property
    def output_file(self) -> Optional[str]:
        """The path of the batch script's output. Slurm releases differ in how much of the pattern they expand."""
        if self.stdout in ("", "(null)", "N/A"):
            return None
        job_id = parse_job_id(self.id)
        path = os.path.join(self.work_dir, self.stdout)
        default = os.path.join(self.work_dir, f"slurm-{self.number}.out")
        if job_id.task is not None and path == default:
            # For an array task, 22.05 prints the default path of an ordinary job.
            return os.path.join(self.work_dir, f"slurm-{job_id.job}_{job_id.task}.out")
        if "\\" in self.stdout:
            # A backslash disables the pattern's replacement symbols.
            return path.replace("\\", "")
        # 24.11 prints the working directory before the pattern, but slurmd expands only the pattern.
        folder = os.path.join(self.work_dir, "") if path.startswith(os.path.join(self.work_dir, "")) else ""
        return folder + _expand_pattern(path[len(folder) :], self, job_id)


def parse_job_id(text: str) -> JobId:
    match = _ID.fullmatch(text)
    if not match:
        raise ParseError(f'"{text[:200]}" is not a job id.')
    job, task, ranges, component = match.groups()
    tasks = sum(map(len, task_ranges(ranges))) if ranges else 1
    return JobId(int(job), int(task) if task else None, int(component) if component else None, tasks)


def task_ranges(text: str) -> List[range]:
    """Parse a task list such as `3,5-9,10-20:2`."""
    spans = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", text)
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans]


def new_mark() -> str:
    """Return a random separator that no user can guess, and so cannot put in a job's name."""
    return f"@{os.urandom(6).hex()}@"


def format_option(fields: Sequence[str], mark: str) -> str:
    """Return the option that makes squeue print `mark` after each field."""
    return "--Format=" + ",".join(f"{field}:{mark}" for field in fields)


def command(mark: str) -> List[str]:
    return ["squeue", "--all", "--noheader", format_option(FIELDS, mark), "--local"]


def split_records(text: str, mark: str, width: int) -> List[List[str]]:
    """Split squeue's output into records of `width` fields. A field after the first is empty if it is `(null)`."""
    records = [record.split(mark) for record in text.replace(f"{mark}(null)", mark).split(f"{mark}\n")]
    if records.pop() != [""] or any(len(record) != width for record in records):
        raise ParseError(f"`squeue` did not print the {width} fields asked for. It began: {text[:300]!r}")
    return records


def parse_jobs(text: str, mark: str) -> List[Job]:
    """Parse squeue's output, in which `mark` follows each field and a newline follows each record."""
    values = text.split(mark)
    width = len(FIELDS)
    ids = values[:-1:width]
    if values.pop().strip() or len(values) % width or not all(job_id[:1] == "\n" for job_id in ids[1:]):
        raise ParseError(f"`squeue` did not print the {width} fields asked for. It began: {text[:300]!r}")
    values[::width] = [job_id.lstrip("\n") for job_id in ids]
    for column in map(FIELDS.index, ("Account", "QOS", "Command", "Dependency", "Licenses", "Reservation")):
        values[column::width] = ["" if value == "(null)" else value for value in values[column::width]]
    return list(map(Job._make, zip(*[iter(values)] * width)))


def read_jobs(runner: Runner) -> List[Job]:
    """Read this cluster's unfinished jobs, in hidden partitions too. PrivateData=jobs hides other users' jobs."""
    mark = new_mark()
    jobs: List[Job] = []
    unparsed = b""
    # Parse while squeue prints, which saves both time and memory on a long queue.
    for chunk in runner.stream(command(mark), env=_UNTRUNCATED_ARRAYS):
        unparsed += chunk
        before, end, rest = unparsed.rpartition(f"{mark}\n".encode())
        text = (before + end).decode("utf-8", "replace")
        # A job's name may begin with a newline, so only the number of fields shows where a record ends.
        if text.count(mark) % len(FIELDS) == 0:
            jobs += parse_jobs(text, mark)
            unparsed = rest
    jobs += parse_jobs(unparsed.decode("utf-8", "replace"), mark)
    # In a federation, --all also lists the jobs that were submitted here and went to another cluster.
    return [job for job in jobs if job.state != "REVOKED"]


def parse_job_gpus(text: str, mark: str, jobs: Sequence[Job]) -> Dict[str, int]:
    """Return the GPU count by job number, from `scontrol show jobs` output with `mark` after each time.

    A job's name or comment can imitate a complete record, but not a marked time. So JOB_GRES is read from the fixed
    fields after a marked SubmitTime. It belongs to the job whose number, name and user match the text before that time.
    """
    by_number = {job.number: job for job in jobs}
    gpus = {}
    pieces = re.split(rf" SubmitTime=\d+{re.escape(mark)} ", text)
    for before, after in zip(pieces, pieces[1:]):
        gres = re.search(r" (?:JOB_GRES=(\S*)|MinCPUsNode=)", after)
        if not gres or not gres.group(1):
            continue
        head, _, owner = before.rpartition(" UserId=")
        for start in re.finditer(r"^JobId=(\d+) (?:\S+ )*?JobName=", head, re.MULTILINE):
            job = by_number.get(start.group(1))
            if job and owner.startswith(f"{job.user}(") and _is_name(head[start.end() :], job.name):
                gpus[job.number] = sum(gpus_in_gres(gres.group(1)).values())
                break
    if jobs and len(pieces) == 1 and text.strip() != "No jobs in the system":
        raise ParseError(f"`scontrol show jobs` printed something other than jobs. It began: {text[:200]!r}")
    return gpus


def read_job_gpus(runner: Runner, jobs: Sequence[Job]) -> Dict[str, int]:
    """Read the allocated GPUs from scontrol. squeue does not show them if AccountingStorageTRES lacks GPUs."""
    mark = new_mark()
    result = runner.attempt(DETAILS_COMMAND, env={"SLURM_TIME_FORMAT": f"%s{mark}"})
    # With PrivateData=nodes, scontrol prints the jobs and then fails because it could not read the nodes.
    if result.rc and set(result.stderr.splitlines()) != {"slurm_load_nodes error: Access/permission denied"}:
        raise result.error()
    return parse_job_gpus(result.stdout, mark, jobs)


def _is_name(text: str, name: str) -> bool:
    return text.startswith(name) and bool(re.fullmatch(r"(?: \w+=\S+)*", text[len(name) :]))


def _expand_pattern(pattern: str, job: Job, job_id: JobId) -> str:
    """Expand sbatch's filename pattern as slurmd does for the batch step."""
    task = _NO_TASK if job_id.task is None else str(job_id.task)
    array = job.number if job_id.task is None else str(job_id.job)
    numbers = {"A": array, "a": task, "b": task[-1], "j": job.number, "J": job.number, "n": "0", "t": "0"}
    words = {"%": "%", "N": job.batch_host, "s": "batch", "u": job.user, "x": job.name}

    def replace(match: "re.Match[str]") -> str:
        width, letter = match.groups()
        if letter in numbers:
            return numbers[letter].zfill(min(int(width or 0), 10))
        return words.get(letter, match.group())

    return re.sub(r"%(\d{0,9})(.)", replace, pattern)


@functools.lru_cache(maxsize=None)
def size_of(text: str) -> JobSize:
    tres = parse_tres(text)
    memory = tres.get("mem", "0")
    return JobSize(
        nodes=parse_count(tres.get("node", "0")),
        cpus=parse_count(tres.get("cpu", "0")),
        memory_mb=int(memory) if memory.isdigit() else parse_count(memory) >> 20,
        gpus=sum(gpus_in_tres(tres).values()),
    )


@functools.lru_cache(maxsize=1 << 12)
def seconds_in(text: str) -> Optional[int]:
    """Parse [[days-]hours:]minutes:seconds. Return None for UNLIMITED, NOT_SET and similar values."""
    return duration_seconds(text, _DURATION)
