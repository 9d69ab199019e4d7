"""The licences that Slurm counts."""

from collections.abc import Iterator

from .. import words
from ..schema.document import ClusterReport
from ..schema.facts import License
from ..section import Metric, Section, Sheet
from ..table import Column, Table


def _rows(cluster: ClusterReport) -> list[License]:
    return cluster["slurm"].get("licenses", []) if cluster["slurm"] else []


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    columns: list[Column[License]] = [
        Column("Licence", "text", "name"),
        *(Column(key.capitalize(), "count", key) for key in ("used", "free", "reserved", "total")),
        Column("Share in use", "share", lambda row: words.share(row["used"], row["total"])),
    ]
    yield Table("licenses", "Licences", columns, _rows(cluster))


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    for row in _rows(cluster):
        counts = {"used": row["used"], "free": row["free"], "reserved": row["reserved"]}
        samples = [({"license": row["name"], "state": state}, count) for state, count in counts.items()]
        yield Metric("licenses", "Licences that are used, free or reserved.", samples)


SECTION = Section(blocks=_blocks, metrics=_metrics, sheets=[Sheet("licenses.csv", [*License.__annotations__], _rows)])
