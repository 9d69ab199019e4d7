"""Active and future reservations."""

from collections.abc import Iterator, Mapping

from ..schema.document import ClusterReport
from ..schema.facts import Reservation
from ..section import Metric, Section, Sheet
from ..table import Column, Table


def _reservations(cluster: ClusterReport) -> list[Reservation]:
    return cluster["slurm"].get("reservations", []) if cluster["slurm"] else []


def _rows(cluster: ClusterReport) -> list[Mapping[str, object]]:
    return [
        {key: ",".join(value) if isinstance(value, list) else value for key, value in reservation.items()}
        for reservation in _reservations(cluster)
    ]


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    columns: list[Column[Mapping[str, object]]] = [
        Column("Name", "long", "name", opens=True),
        Column("Groups", "text", lambda row: row["groups"] or None, folded=True),
        Column("Licences", "text", lambda row: row["licenses"] or None, folded=True),
        Column("Flags", "text", lambda row: row["flags"] or None, folded=True),
        Column("State", "text", lambda row: "active" if row["active"] else "to come"),
        Column("From", "moment", "start_time"),
        Column("Until", "moment", "end_time"),
        Column("Nodes", "node", "hostlist"),
        Column("Users", "user", "users"),
        Column("Accounts", "account", "accounts"),
        Column("Running", "count", "running_jobs"),
        Column("Pending", "count", "pending_jobs"),
    ]
    yield Table("reservations", "Reservations", columns, _rows(cluster))


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    for one in _reservations(cluster):
        labels = {"reservation": one["name"]}
        yield Metric("reservation_nodes", "A reservation's nodes.", [(labels, one["nodes"])])
        yield Metric("reservation_start_timestamp_seconds", "When it begins.", [(labels, one["start_time"])])
        yield Metric("reservation_end_timestamp_seconds", "When it ends.", [(labels, one["end_time"])])


SECTION = Section(
    blocks=_blocks,
    metrics=_metrics,
    sheets=[Sheet("reservations.csv", [*Reservation.__annotations__], _rows, times=["start_time", "end_time"])],
)
