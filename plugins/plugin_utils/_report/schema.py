"""The shape of report.json. What the keys mean is in the documentation of the modules that return them."""

from typing import Literal, TypedDict

Severity = Literal["critical", "warning", "info"]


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


class Queue(TypedDict):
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


class RunningJob(TypedDict):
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


class OtherRelease(TypedDict):
    release: str
    count: int
    hostlist: str


class _FactsUnlessPrivate(TypedDict, total=False):
    """PrivateData may hide the partitions, or all of these."""

    nodes: Nodes
    health_check: HealthCheck  # older snapshots lack it too
    other_releases: list[OtherRelease]  # and this
    cpus: Capacity
    gpus: Gpus
    partitions: list[PartitionFacts]


class Facts(_FactsUnlessPrivate):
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


class PeriodBounds(TypedDict):
    since: str
    until: str
    timezone: str


class _UsageKeys(TypedDict, total=False):
    """A row has those of its table."""

    account: str | None
    user: str | None
    partition: str | None
    gpu_type: str | None
    day: str
    parent: str | None
    charge: str | None
    adjustment: str | None
    suspended_gpu_hours: float
    gpu_hours_by_type: dict[str, float]


class UsageRow(_UsageKeys):
    jobs: int
    cpu_hours: float
    gpu_hours: float
    node_hours: float
    cost: str | None
    unpriced_cpu_hours: float
    unpriced_gpu_hours: float


class UnpricedUsage(TypedDict):
    partition: str | None
    resource: str
    gpu_type: str | None
    hours: float


class FailedJobs(TypedDict):
    jobs: int | None
    gpu_hours: float | None
    cost: str | None


class IdleGpuJob(TypedDict):
    id: str
    account: str | None
    user: str | None
    gpus: int
    gpu_hours: float
    utilization: float


class LowUtilization(TypedDict):
    known: bool
    reason: str | None
    threshold: int
    measured_jobs: int | None
    jobs: int | None
    gpu_hours: float | None
    worst: list[IdleGpuJob]


class Waste(FailedJobs):
    by_state: dict[str, FailedJobs]
    low_utilization: LowUtilization


class NoUsage(TypedDict):
    available: Literal[False]
    period: PeriodBounds
    notes: list[str]


class StatementAdjustment(TypedDict):
    month: str
    charge: str
    cpu_hours: float
    gpu_hours: float


class Adjustment(StatementAdjustment):
    account: str | None


class RunawayJobs(TypedDict):
    count: int | None
    ids: list[str]


class UnmatchedPrice(TypedDict):
    kind: str
    name: str
    near: list[str]


class StatementUser(TypedDict):
    user: str
    jobs: int
    cpu_hours: float
    gpu_hours: float
    charge: str | None


class StatementItem(TypedDict):
    partition: str
    gpu_type: str | None
    since: str
    price: str | None
    hours: float
    charge: str | None


class StatementAccount(TypedDict):
    account: str
    parent: str | None
    charge: str | None
    previous_charge: str | None
    runaway_jobs: int
    adjustments: list[StatementAdjustment]
    users: list[StatementUser]
    items: list[StatementItem]


class BudgetLeft(TypedDict):
    account: str
    currency: str
    amount: str
    remaining: str
    problems: list[str]


class Statements(TypedDict):
    cluster: str
    period: PeriodBounds
    closed: bool
    currency: str | None
    previous_month: str
    notes: list[str]
    budgets: list[BudgetLeft] | None
    accounts: list[StatementAccount]


class _Billing(TypedDict, total=False):
    """Older snapshots lack these, and `statements` is there only if asked for."""

    departments: list[UsageRow]
    branch: list[str] | None
    closed_months: list[str]
    adjustments: list[Adjustment]
    runaway_jobs: RunawayJobs
    unmatched_prices: list[UnmatchedPrice]
    statements: Statements


class Usage(_Billing):
    available: Literal[True]
    period: PeriodBounds
    notes: list[str]
    gpus_tracked: bool | None
    currency: str | None
    totals: UsageRow
    accounts: list[UsageRow]
    gpu_types: list[UsageRow]
    partitions: list[UsageRow]
    users: list[UsageRow]
    days: list[UsageRow]
    groups: list[UsageRow]
    omitted: dict[str, int]
    unpriced: list[UnpricedUsage]
    waste: Waste


class BudgetLimit(TypedDict):
    tres: str
    minutes: int | None
    used_minutes: int


class _BudgetNotes(TypedDict, total=False):
    """Older snapshots lack them."""

    notes: list[str]


class Budget(_BudgetNotes):
    account: str
    currency: str
    amount: str
    padding: str
    spendable: str
    spent: str
    remaining: str
    daily_spend: str
    runs_out: str | None
    resets: str | None
    enforced: bool
    problems: list[str]
    limit: BudgetLimit


class LastBackup(TypedDict):
    name: str
    time: int
    age_seconds: int
    size: int
    place: str


class Counters(TypedDict):
    since: int
    counted_minutes: int
    recorded_minutes: int
    is_far_below: bool
    state_created: int | None


class Backup(TypedDict):
    last: LastBackup | None
    counters: Counters | None
    unread: dict[str, str]  # why one of those two could not be read


class Finding(TypedDict):
    severity: Severity
    section: str  # the key of the table that has the details, or empty
    title: str
    detail: str


class _LaterKeys(TypedDict, total=False):
    backup: Backup | None


class Cluster(_LaterKeys):
    name: str
    host: str
    reachable: bool
    errors: dict[str, str]
    silent_hosts: dict[str, str]
    slurm: Facts | None
    usage: Usage | NoUsage | None
    budgets: list[Budget]
    attention: list[Finding]


class MoabNodeState(TypedDict):
    name: str
    state: str
    features: list[str]
    blocked_by: list[str]


class MoabServer(TypedDict):
    host: str
    error: str | None
    account: str | None
    features: list[str]
    idle: list[str]
    nodes: list[MoabNodeState]


class Document(TypedDict):
    schema_version: int
    generated: str
    time: int
    clusters: list[Cluster]
    moab: list[MoabServer]
