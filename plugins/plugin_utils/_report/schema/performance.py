"""The keys of `slurm_usage_info` for utilization, waits and efficiency."""

from typing import TypedDict


class ResourceUse(TypedDict):
    allocated_hours: float
    down_hours: float
    planned_down_hours: float
    reserved_hours: float
    idle_hours: float
    total_hours: float
    allocated_share: float


class DayUse(ResourceUse):
    day: str
    resource: str


class Utilization(TypedDict):
    known: bool
    reason: str | None
    cpu: ResourceUse | None
    gpu: ResourceUse | None
    days: list[DayUse]


class _WaitKeys(TypedDict, total=False):
    """A row has only the keys that its table is grouped by."""

    partition: str | None
    qos: str | None


class WaitRow(_WaitKeys):
    jobs: int | None
    median_seconds: float | None
    p95_seconds: int | None
    max_seconds: int | None


class WaitBucket(TypedDict):
    under_seconds: int | None
    jobs: int


class Waits(WaitRow):
    known: bool
    reason: str | None
    rounded: bool
    unknown_jobs: int | None
    histogram: list[WaitBucket]
    by_partition: list[WaitRow]
    by_qos: list[WaitRow]
    groups: list[WaitRow]


class _EfficiencyKeys(TypedDict, total=False):
    """A row has only the keys that its table is grouped by."""

    account: str | None
    user: str | None


class EfficiencyRow(_EfficiencyKeys):
    jobs: int
    cpu_jobs: int
    cpu_hours_used: float | None
    cpu_hours_allocated: float | None
    cpu_efficiency: float | None
    memory_jobs: int
    memory_efficiency: float | None
    idle_gpu_jobs: int | None
    idle_gpu_hours: float | None
    time_limit_used: float | None
    overlong_limit_jobs: int | None
    failed_jobs: int | None
    failed_cost: str | None


class Efficiency(TypedDict):
    known: bool
    notes: list[str]
    total: EfficiencyRow | None
    by_account: list[EfficiencyRow]
    by_user: list[EfficiencyRow]
    omitted: dict[str, int]
