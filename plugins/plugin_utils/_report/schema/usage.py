"""The result of `slurm_usage_info`. Keys that older snapshots do not have are optional."""

from typing import Literal, TypedDict

from .performance import Efficiency, Utilization, Waits


class PeriodBounds(TypedDict):
    since: str
    until: str
    timezone: str


class _UsageKeys(TypedDict, total=False):
    """A row has only the keys that apply to its table."""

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
    memory_gb_hours: float
    billing_hours: float
    department: str | None
    departments: list[str]
    cost_centre: str | None
    level: int
    own_charge: str | None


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


class _AdjustmentKeys(TypedDict, total=False):
    reason: str  # of a manual adjustment
    currency: str  # if it is not the bill's; the charge is then in no total


class StatementAdjustment(_AdjustmentKeys):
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


class _LaterItemKeys(TypedDict, total=False):
    resource: str
    factors: str


class StatementItem(_LaterItemKeys):
    partition: str
    gpu_type: str | None
    since: str
    price: str | None
    hours: float
    charge: str | None


class StatementFailures(TypedDict):
    jobs: int
    cpu_hours: float
    gpu_hours: float
    charge: str | None


class _LaterAccountKeys(TypedDict, total=False):
    cost_centre: str | None
    node_failures: StatementFailures


class StatementAccount(_LaterAccountKeys):
    account: str
    parent: str | None
    charge: str | None
    previous_charge: str | None
    runaway_jobs: int
    adjustments: list[StatementAdjustment]
    users: list[StatementUser]
    items: list[StatementItem]


class BudgetLeft(TypedDict):
    """The figures are None for a budget that is damaged or hidden."""

    account: str
    currency: str | None
    amount: str | None
    remaining: str | None
    problems: list[str]


class _LaterStatementKeys(TypedDict, total=False):
    closed_by: str
    closed_at: str
    jobs: str | dict[str, list[dict[str, object]]]  # by account; packed while it travels to the control node
    days_without_jobs: list[str]


class Statements(_LaterStatementKeys):
    cluster: str
    period: PeriodBounds
    closed: bool
    currency: str | None
    previous_month: str
    notes: list[str]
    budgets: list[BudgetLeft] | None
    accounts: list[StatementAccount]


class NodeFailures(UsageRow):
    known: bool
    reason: str | None
    by_account: list[UsageRow]


class ComparedHours(TypedDict):
    billed_hours: float
    slurm_hours: float
    idle_reservation_hours: float
    explained_hours: float
    unexplained_hours: float


class ComparedDay(ComparedHours):
    day: str


class Reconciliation(ComparedHours):
    known: bool
    reason: str | None
    unexplained_days: int
    days: list[ComparedDay]


class Closing(TypedDict):
    month: str
    by: str | None
    at: str | None


class Previous(TypedDict):
    available: Literal[True]
    period: PeriodBounds
    notes: list[str]
    currency: str | None
    totals: UsageRow
    utilization: Utilization
    waits: Waits
    efficiency: Efficiency


class _LaterKeys(TypedDict, total=False):
    """`statements` and `previous` are present only if requested."""

    departments: list[UsageRow]
    branch: list[str] | None
    current_branch: list[str] | None
    closed_months: list[str]
    closings: list[Closing]
    node_failures: NodeFailures
    reconciliation: Reconciliation
    adjustments: list[Adjustment]
    runaway_jobs: RunawayJobs
    unmatched_prices: list[UnmatchedPrice]
    statements: Statements
    utilization: Utilization
    waits: Waits
    efficiency: Efficiency
    previous: Previous | NoUsage


class Usage(_LaterKeys):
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
