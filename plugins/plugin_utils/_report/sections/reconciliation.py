"""The billed CPU time beside Slurm's own sums."""

from collections.abc import Iterator, Mapping
from typing import Any

from .. import words
from ..lookups import usage_of
from ..schema.document import ClusterReport
from ..schema.usage import ComparedDay, Reconciliation
from ..section import Metric, Section, Sheet
from ..table import Column, Table

_LABELS = {
    "slurm_hours": "Slurm's sums",
    "billed_hours": "Billed",
    "idle_reservation_hours": "Idle reservations",
    "explained_hours": "Other known causes",
    "unexplained_hours": "Unexplained",
}


def _found(cluster: ClusterReport) -> Reconciliation | None:
    usage = usage_of(cluster)
    found = usage.get("reconciliation") if usage else None
    return found if found and found["days"] else None


def _days(cluster: ClusterReport) -> list[ComparedDay]:
    return found["days"] if (found := _found(cluster)) else []


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    """Each day with an unexplained difference has a row, and the other days share one."""
    if not (found := _found(cluster)):
        return
    rows: list[Mapping[str, Any]] = [day for day in found["days"] if day["unexplained_hours"]]
    others: list[Mapping[str, Any]] = [day for day in found["days"] if not day["unexplained_hours"]]
    if others:
        sums = {key: sum(day[key] for day in others) for key in _LABELS}
        rows.append({"day": f"{words.count(len(others), 'day')} without a difference", **sums})
    columns: list[Column[Mapping[str, Any]]] = [Column("Day", "text", "day")]
    columns += [Column(label, "hours", key) for key, label in _LABELS.items()]
    title, subtitle = "The bill beside Slurm's own sums", "CPU-hours of the period's complete days"
    total = found if rows[1:] else None
    yield Table("reconciliation", title, columns, rows, subtitle=subtitle, total=total, note=found["reason"] or "")


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    if found := _found(cluster):
        about = "1 if no day's billed usage differs from Slurm's own sums for an unknown reason, and otherwise 0."
        yield Metric("usage_reconciled", about, [({}, int(not found["unexplained_days"]))])


SECTION = Section(
    blocks=_blocks, metrics=_metrics, sheets=[Sheet("reconciliation.csv", ["day", *_LABELS], _days, needs_usage=True)]
)
