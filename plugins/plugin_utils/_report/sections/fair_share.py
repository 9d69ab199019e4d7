"""Each account's and user's fair share, compared with recent usage."""

from collections.abc import Iterator

from ..lookups import count_omitted
from ..schema.document import ClusterReport
from ..schema.facts import FairShare
from ..section import Metric, Section, Sheet
from ..table import Column, Table

_NOTE = "From sshare. With Fair Tree, share and usage are parts of the account above. A higher factor starts sooner."


def _rows(cluster: ClusterReport) -> list[FairShare]:
    return cluster["slurm"].get("fair_share", []) if cluster["slurm"] else []


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    rows = _rows(cluster)
    columns: list[Column[FairShare]] = [
        Column("Account", "account", "account"),
        Column("Under", "account", lambda row: row["parent"] or ""),
        Column("User", "user", lambda row: row["user"] or ""),
    ]
    if any(row["partition"] for row in rows):
        columns.append(Column("Partition", "partition", lambda row: row["partition"] or ""))
    columns += [
        Column("Share", "share", "share"),
        Column("Usage", "share", "usage"),
        Column("Factor", "ratio", "factor"),
    ]
    if cluster["slurm"]:
        omitted = count_omitted(cluster["slurm"], "fair_share", len(rows))
        yield Table("fair_share", "Fair share", columns, rows, omitted=omitted, note=_NOTE)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    for row in _rows(cluster):
        labels = {"account": row["account"], "user": row["user"], "partition": row["partition"]}
        for name, meaning, value in (
            ("fair_share_ratio", "An association's NormShares.", row["share"]),
            ("fair_share_usage_ratio", "An association's EffectvUsage.", row["usage"]),
            ("fair_share_factor", "An association's FairShare.", row["factor"]),
        ):
            if value is not None:
                yield Metric(name, meaning, [(labels, value)])


SECTION = Section(
    blocks=_blocks, metrics=_metrics, sheets=[Sheet("fair_share.csv", [*FairShare.__annotations__], _rows)]
)
