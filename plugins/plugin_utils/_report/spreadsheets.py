"""The CSV files. Their columns are fixed, so that a sheet or a script that reads them keeps working."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from . import words
from .document import Document
from .tables import Row

_PERIOD = ("cluster", "since", "until")
_HOURS = ("jobs", "cpu_hours", "gpu_hours", "node_hours", "unpriced_cpu_hours", "unpriced_gpu_hours")
_JOB = (
    *("cluster", "id", "name", "user", "account", "partition", "qos", "hostlist", "nodes", "cpus", "memory_mb"),
    *("gpus", "start_time", "elapsed_seconds", "time_limit_seconds", "command", "work_dir", "output_file"),
)
_BUDGET = (
    *("cluster", "account", "currency", "amount", "spendable", "spent", "remaining", "daily_spend"),
    *("runs_out", "resets", "enforced"),
)
_INSTANTS = ("time", "start_time")


def render(document: Document, with_usage: bool) -> dict[str, str]:
    """A file with nothing to say has its header, so that an earlier run's rows are never taken for today's."""
    files = {
        "running_jobs.csv": _csv(_JOB, _rows(document, "slurm", "running_jobs")),
        "problem_nodes.csv": _csv(
            ("cluster", "name", "state", "reason", "user", "time"), _rows(document, "slurm", "nodes", "problems")
        ),
    }
    if with_usage:
        for name, table, keys, money in (
            ("chargeback.csv", "accounts", ("account",), "charge"),
            ("usage_by_user.csv", "groups", ("account", "user"), "cost"),
            ("usage_by_day.csv", "days", ("day",), "cost"),
        ):
            files[name] = _csv((*_PERIOD, *keys, *_HOURS, money, "currency"), _usage_rows(document, table))
        files["budgets.csv"] = _csv(_BUDGET, _rows(document, "budgets"))
    return files


def _rows(document: Document, *path: str) -> Iterator[Row]:
    for cluster in document["clusters"]:
        rows = cluster
        for key in path:
            rows = (rows or {}).get(key)
        yield from ({**row, "cluster": cluster["name"]} for row in rows or ())


def _usage_rows(document: Document, table: str) -> Iterator[Row]:
    for cluster in document["clusters"]:
        usage = cluster["usage"] or {}
        unknown = {"gpu_hours": None, "unpriced_gpu_hours": None} if usage.get("gpus_tracked") is False else {}
        for row in usage.get(table, ()):
            yield {**row, **usage["period"], **unknown, "cluster": cluster["name"], "currency": usage["currency"]}


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(column, row[column]) for column in columns] for row in rows)
    return text.getvalue()


def _cell(column: str, value: Any) -> Any:
    if column in _INSTANTS and value is not None:
        return words.iso(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that begins as a formula does, and shows one that begins with a quote as text.
    return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value
