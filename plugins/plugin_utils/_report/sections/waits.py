"""How long jobs waited before they started."""

from collections.abc import Iterator, Mapping
from typing import Literal

from .. import words
from ..charts import Chart, Charts, side_by_side
from ..lookups import both_periods, previous_of, usage_of
from ..schema.document import ClusterReport
from ..schema.performance import WaitRow, Waits
from ..section import Block, Metric, Section, Sheet
from ..table import Column, Table

_Statistic = Literal["median_seconds", "p95_seconds", "max_seconds"]
_STATISTICS: dict[_Statistic, str] = {"median_seconds": "Median", "p95_seconds": "95% within", "max_seconds": "Longest"}
_CSV_COLUMNS = ("period", "since", "until", "partition", "qos", "jobs", *_STATISTICS)


def _blocks(cluster: ClusterReport) -> Iterator[Block]:
    usage = usage_of(cluster)
    if not usage or "waits" not in usage:
        return
    waits, period = usage["waits"], words.period(usage["period"])
    before = previous["waits"] if (previous := previous_of(usage)) and previous["waits"]["jobs"] else None
    charts = [_chart(waits, before)] if waits["jobs"] else []
    yield Charts("wait_chart", "Waits", period, charts, waits["reason"] or "No job started in this period.")
    columns: list[Column[WaitRow]] = [
        Column("Partition", "partition", "partition"),
        Column("QOS", "qos", "qos"),
        Column("Jobs", "count", "jobs"),
        *(Column(label, "duration", key) for key, label in _STATISTICS.items()),
    ]
    if before:
        medians = {_key(row): row["median_seconds"] for row in (before, *before["groups"])}
        columns.append(Column("Median before", "duration", lambda row: medians.get(_key(row))))
    notes = ["From when a job became eligible until it started."]
    if waits["rounded"]:
        notes.append("Each wait is kept to three digits.")
    if waits["unknown_jobs"]:
        notes.append(f"{words.count(waits['unknown_jobs'], 'job')} with no such time, left out.")
    rows: list[WaitRow] = waits["groups"]
    yield Table(
        "waits", "Waits by partition and QOS", columns, rows, subtitle=period, total=waits, note=" ".join(notes)
    )


def _key(row: WaitRow) -> tuple[str | None, str | None]:
    return row.get("partition", ""), row.get("qos", "")


def _chart(waits: Waits, before: Waits | None) -> Chart:
    periods = [waits, before] if before else [waits]
    shares = {
        _label(bucket["under_seconds"]): [
            words.share(one["histogram"][at]["jobs"], one["jobs"] or 0) for one in periods
        ]
        for at, bucket in enumerate(waits["histogram"])
    }
    series = [("used", "this period"), ("idle", "before")][: len(periods)]
    return side_by_side("Jobs by their wait", words.count(waits["jobs"] or 0, "job"), series, shares)


def _label(under: int | None) -> str:
    if under is None:
        return "longer"
    size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if under >= pair[0])
    return f"<{under // size} {unit}"


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    rows = [
        ({"period": period, "partition": row["partition"], "qos": row["qos"]}, row)
        for period, usage in both_periods(cluster)
        for row in usage["waits"]["groups"]
    ]
    yield Metric("wait_jobs", "Jobs that started in the period.", [(labels, row["jobs"] or 0) for labels, row in rows])
    for key in _STATISTICS:
        meaning = f"The {key.removesuffix('_seconds')} of their times from eligible to started."
        yield Metric(f"wait_{key}", meaning, [(labels, row[key] or 0) for labels, row in rows])


def _rows(cluster: ClusterReport) -> Iterator[Mapping[str, object]]:
    """Yield total rows too, because medians cannot be added up. An empty partition or QOS means all."""
    for period, usage in both_periods(cluster):
        waits = usage["waits"]
        for row in (waits, *waits["by_partition"], *waits["by_qos"], *waits["groups"]):
            yield {"period": period, **usage["period"], "partition": None, "qos": None, **row}


SECTION = Section(blocks=_blocks, metrics=_metrics, sheets=[Sheet("waits.csv", _CSV_COLUMNS, _rows, needs_usage=True)])
