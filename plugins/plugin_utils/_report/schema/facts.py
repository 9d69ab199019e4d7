"""The result of `slurm_facts`. Keys that older snapshots do not have are optional."""

from typing import TypedDict


class Capacity(TypedDict):
    total: int
    allocated: int
    free: int
    unavailable: int


class Gpus(Capacity):
    by_type: dict[str, Capacity]


class NodeCounts(TypedDict):
    total: int
    by_state: dict[str, int]


class ProblemNode(TypedDict):
    name: str
    state: str
    flags: list[str]
    reason: str | None
    user: str | None
    time: int | None


class NodeGroup(TypedDict):
    hostlist: str
    state: str
    cpus: int
    cpus_allocated: int
    gpus: int
    gpus_allocated: int


class Nodes(NodeCounts):
    percent_by_state: dict[str, float]
    idle: list[str]
    problems: list[ProblemNode]
    groups: list[NodeGroup]


class DrainedNode(TypedDict):
    name: str
    fault: str
    time: int | None


class HealthCheck(TypedDict):
    enabled: bool
    drained: int
    nodes: list[DrainedNode]


class PartitionFacts(TypedDict):
    name: str
    state: str
    default: bool
    hidden: bool
    max_time: str
    hostlist: str | None
    nodes: NodeCounts
    cpus: Capacity
    gpus: Capacity
    memory_mb: int


class _LaterCounts(TypedDict, total=False):
    never_starting: int


class Queue(_LaterCounts):
    total: int
    by_state: dict[str, int]
    pending_by_reason: dict[str, int]


class UserJobs(TypedDict):
    name: str
    jobs: int
    pending: int
    nodes: int
    cpus: int
    gpus: int | None


class _JobState(TypedDict, total=False):
    state: str


class RunningJob(_JobState):
    id: str
    name: str
    user: str
    account: str | None
    partition: str
    qos: str | None
    hostlist: str
    nodes: int
    cpus: int
    memory_mb: int | None
    gpus: int | None
    start_time: int | None
    elapsed_seconds: int
    time_limit_seconds: int | None
    command: str | None
    work_dir: str
    output_file: str | None


class Limit(TypedDict):
    name: str
    set_on: str
    owner: str
    tres: str | None
    value: int
    used: int | None
    requested: int | None


class PendingJob(TypedDict):
    id: str
    name: str
    user: str
    account: str | None
    partition: str
    qos: str | None
    state: str
    tasks: int
    nodes: int
    cpus: int
    memory_mb: int
    gpus: int | None
    gpu_type: str | None
    time_limit_seconds: int | None
    required_nodes: str | None
    submit_time: int | None
    eligible_time: int | None
    waited_seconds: int | None
    priority: int
    expected_start: int | None
    reason: str
    explanation: str
    never_starts: bool
    limit: Limit | None


class Reservation(TypedDict):
    name: str
    active: bool
    start_time: int
    end_time: int
    hostlist: str
    nodes: int
    users: list[str]
    groups: list[str]
    accounts: list[str]
    licenses: list[str]
    flags: list[str]
    running_jobs: int | None
    pending_jobs: int | None


class License(TypedDict):
    name: str
    total: int
    used: int
    free: int
    reserved: int
    remote: bool


class FairShare(TypedDict):
    account: str
    parent: str | None
    user: str | None
    partition: str | None
    shares: int | None
    share: float | None
    raw_usage: int
    usage: float | None
    factor: float | None


class OtherRelease(TypedDict):
    release: str
    count: int
    hostlist: str


class _OptionalFacts(TypedDict, total=False):
    """PrivateData may hide the partitions, or the nodes and every key that is derived from nodes."""

    nodes: Nodes
    health_check: HealthCheck
    other_releases: list[OtherRelease]
    cpus: Capacity
    gpus: Gpus
    partitions: list[PartitionFacts]
    pending_jobs: list[PendingJob]
    suspended_jobs: list[RunningJob]
    other_jobs: list[RunningJob]
    reservations: list[Reservation]
    licenses: list[License]
    fair_share: list[FairShare]


class Facts(_OptionalFacts):
    cluster_name: str
    version: str
    controllers: list[str]
    has_slurmdbd: bool
    time: int
    notes: list[str]
    truncated: dict[str, int]
    queue: Queue
    users: list[UserJobs]
    long_running_days: float
    running_jobs: list[RunningJob]
    long_running_jobs: list[RunningJob]
