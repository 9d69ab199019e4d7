"""The schema of report.json. The modules that return these keys document their meaning."""

from typing import Literal, TypedDict

from .facts import Facts
from .usage import NoUsage, Usage

Severity = Literal["critical", "warning", "info"]


class BudgetLimit(TypedDict):
    tres: str
    minutes: int | None
    used_minutes: int


class _BudgetNotes(TypedDict, total=False):
    """Older snapshots do not have these keys. A grant also has the dates `from` and `until`."""

    notes: list[str]
    qos: str | None
    active: bool
    differs_from_bill: str | None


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


class BudgetNote(TypedDict):
    account: str | None
    text: str
    left_out: bool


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
    unread: dict[str, str]  # why `last` or `counters` could not be read


class Finding(TypedDict):
    severity: Severity
    section: str  # the key of the table that has the details, or empty
    title: str
    detail: str


class _LaterKeys(TypedDict, total=False):
    backup: Backup | None
    budget_notes: list[BudgetNote]


class ClusterReport(_LaterKeys):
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


class _MoabNotes(TypedDict, total=False):
    notes: list[str]


class MoabServer(_MoabNotes):
    host: str
    error: str | None
    account: str | None
    features: list[str]
    idle: list[str]
    nodes: list[MoabNodeState]


class _Branch(TypedDict, total=False):
    accounts: list[str]  # present if report_accounts limits the report


class Document(_Branch):
    schema_version: int
    generated: str
    time: int
    clusters: list[ClusterReport]
    moab: list[MoabServer]
