"""The report's tables, said once for the page and for the terminal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._hostlist import fold
from ...module_utils._slurm.nodes import PROBLEMS
from . import words

Row = Mapping[str, Any]

_FORMATS: dict[str, Callable[[Any], str]] = {
    "count": words.count,
    "hours": words.hours,
    "money": words.money,
    "memory": words.memory,
    "duration": words.duration,
    "moment": words.moment,
    "share": words.percent,
    "state": words.state,
}
OVER_BUDGET = ("AssocGrpBillingMinutes", "AssocGrpCPUMinutesLimit")
_REASONS = {
    "Resources": "next in line, waiting for room",
    "Priority": "behind other jobs",
    "Dependency": "waiting for another job",
    "DependencyNeverSatisfied": "a job that it needs has failed",
    "JobHeldUser": "held by its owner",
    "JobHeldAdmin": "held by an administrator",
    "JobArrayTaskLimit": "at the array's own limit",
    "BeginTime": "asked to start later",
    "ReqNodeNotAvail": "needs nodes that are out or reserved",
    "PartitionTimeLimit": "asks for more time than allowed",
    "PartitionDown": "its partition is down",
    **dict.fromkeys(OVER_BUDGET, "would pass its budget"),
    "None": "not yet looked at",
}


class Column(NamedTuple):
    label: str
    kind: str  # text, long (text that may wrap), list (which wraps at commas), or a key of _FORMATS
    value: str | Callable[[Row], Any]  # a row's key, or a function of the row

    @property
    def numeric(self) -> bool:
        return self.kind in _FORMATS and self.kind not in ("state", "moment")


class Cell(NamedTuple):
    text: str
    value: Any


class Table(NamedTuple):
    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    omitted: int = 0  # rows that there are beyond these
    note: str = ""

    def first(self, length: int) -> "Table":
        return self._replace(rows=self.rows[:length], omitted=self.omitted + max(len(self.rows) - length, 0))

    def cells(self) -> Iterator[list[Cell]]:
        for row in self.rows:
            values = (row[value] if isinstance(value, str) else value(row) for _, _, value in self.columns)
            yield [
                Cell("-" if value is None else words.visible(_FORMATS.get(column.kind, str)(value)), value)
                for column, value in zip(self.columns, values, strict=True)
            ]


def live_tables(slurm: Row) -> dict[str, Table]:
    """The cluster as it is now. A table without rows is left out."""
    tables = [_pending(slurm["queue"]), _users(slurm), *_jobs(slurm)]
    if "nodes" in slurm:
        tables += [_states(slurm["nodes"]), _problems(slurm["nodes"]), _gpus(slurm["gpus"]), _partitions(slurm)]
    return with_rows(tables)


def moab_table(server: Row) -> Table:
    columns = [
        Column("Node", "text", "name"),
        Column("State", "text", "state"),
        Column("Features", "list", lambda node: ",".join(node["features"])),
        Column("Blocked by", "long", lambda node: ", ".join(node["blocked_by"]) or None),
    ]
    return Table("moab", "Nodes", columns, server["nodes"])


def with_rows(tables: Iterable[Table]) -> dict[str, Table]:
    return {table.key: table for table in tables if table.rows}


def _omitted(slurm: Row, path: str, rows: Sequence[Row]) -> int:
    return int(slurm["truncated"].get(path, len(rows))) - len(rows)


def _states(nodes: Row) -> Table:
    rows = [{"state": state, "nodes": number} for state, number in nodes["by_state"].items()]
    columns = [
        Column("State", "state", "state"),
        Column("Nodes", "count", "nodes"),
        Column("Share", "share", lambda row: row["nodes"] / nodes["total"]),
    ]
    return Table("states", "Nodes by state", columns, sorted(rows, key=lambda row: -row["nodes"]))


def _problems(nodes: Row) -> Table:
    """Nodes that one command or one event took out share a row."""
    alike: dict[tuple[Any, ...], list[Row]] = {}
    for node in nodes["problems"]:
        alike.setdefault((node["state"], node["reason"], node["user"], (node["time"] or 0) // 60), []).append(node)
    rows = [{**same[0], "name": fold(node["name"] for node in same), "count": len(same)} for same in alike.values()]
    columns = [
        Column("Nodes", "list", "name"),
        Column("Count", "count", "count"),
        Column("State", "state", "state"),
        Column("Reason", "long", "reason"),
        Column("Set by", "text", "user"),
        Column("Since", "moment", "time"),
    ]
    unlisted = sum(nodes["by_state"].get(state, 0) for state in PROBLEMS) - len(nodes["problems"])
    note = f"{words.count(unlisted, 'more node')} with a problem, not listed" if unlisted else ""
    return Table("problems", "Problem nodes", columns, rows, note=note)


def _gpus(gpus: Row) -> Table:
    columns = [
        Column("Type", "text", "type"),
        Column("In use", "count", "allocated"),
        Column("Free", "count", "free"),
        Column("Out", "count", "unavailable"),
        Column("Total", "count", "total"),
        Column("Share in use", "share", lambda row: words.share(row["allocated"], row["total"])),
    ]
    return Table("gpus", "GPUs by type", columns, [{"type": name, **use} for name, use in gpus["by_type"].items()])


def _partitions(slurm: Row) -> Table:
    def used(key: str) -> Callable[[Row], float | None]:
        return lambda row: row[key]["allocated"] / row[key]["total"] if row[key]["total"] else None

    columns = [
        Column("Partition", "text", lambda row: row["name"] + " (default)" * row["default"]),
        Column("State", "text", lambda row: row["state"].lower() + ", hidden" * row["hidden"]),
        Column("Nodes", "count", lambda row: row["nodes"]["total"]),
        Column("Idle", "count", lambda row: row["nodes"]["by_state"].get("idle", 0)),
        Column("CPUs", "count", lambda row: row["cpus"]["total"]),
        Column("CPUs in use", "share", used("cpus")),
        Column("GPUs", "count", lambda row: row["gpus"]["total"]),
        Column("GPUs in use", "share", used("gpus")),
        Column("Memory", "memory", "memory_mb"),
        Column("Time limit", "text", lambda row: row["max_time"].lower()),
    ]
    rows = slurm.get("partitions", [])
    return Table("partitions", "Partitions", columns, rows, _omitted(slurm, "partitions", rows))


def _pending(queue: Row) -> Table:
    columns = [
        Column("Reason", "text", "reason"),
        Column("Meaning", "long", lambda row: _REASONS.get(row["reason"], "")),
        Column("Jobs", "count", "jobs"),
        Column("Share", "share", lambda row: row["jobs"] / queue["by_state"]["PENDING"]),
    ]
    rows = [{"reason": reason, "jobs": jobs} for reason, jobs in queue["pending_by_reason"].items()]
    return Table("pending", "Why jobs wait", columns, sorted(rows, key=lambda row: -row["jobs"]))


def _users(slurm: Row) -> Table:
    counts = {"Running": "jobs", "Pending": "pending", "Nodes": "nodes", "CPUs": "cpus", "GPUs": "gpus"}
    columns = [Column("User", "text", "name"), *(Column(label, "count", key) for label, key in counts.items())]
    return Table("users", "Users now", columns, slurm["users"], _omitted(slurm, "users", slurm["users"]))


def _jobs(slurm: Row) -> Iterator[Table]:
    columns = [
        Column("Job", "text", "id"),
        Column("Name", "long", "name"),
        Column("User", "text", "user"),
        Column("Account", "text", "account"),
        Column("Partition", "text", "partition"),
        Column("Nodes", "count", "nodes"),
        Column("CPUs", "count", "cpus"),
        Column("GPUs", "count", "gpus"),
        Column("Elapsed", "duration", "elapsed_seconds"),
        Column("Limit", "duration", "time_limit_seconds"),
    ]
    long = f"Jobs running for over {slurm['long_running_days']:g} days"
    for key, title, name in (("long", long, "long_running_jobs"), ("running", "Running jobs", "running_jobs")):
        yield Table(key, title, columns, slurm[name], _omitted(slurm, name, slurm[name]))
