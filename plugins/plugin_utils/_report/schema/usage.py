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
    closed_months: list[str]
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
