"""The usage that each account lost because a node failed."""

from collections.abc import Iterator

from .. import words
from ..lookups import usage_of
from ..schema.document import ClusterReport
from ..schema.usage import Usage, UsageRow
from ..section import Section
from ..table import Column, Table
from ..usage_columns import usage_columns, usage_sheet


def _rows(usage: Usage) -> list[UsageRow]:
    return usage["node_failures"]["by_account"] if "node_failures" in usage else []


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    usage = usage_of(cluster)
    if usage and "node_failures" in usage:
        lost = usage["node_failures"]
        columns: list[Column[UsageRow]] = [Column("Account", "account", "account"), *usage_columns(usage, "cost")[:-1]]
        advice = "The cost is part of the bill. free_states in slurm_rates makes it free." if usage["currency"] else ""
        note = " ".join(filter(None, [advice if float(lost["cost"] or 0) else "", lost["reason"]]))
        title, period = "Usage lost to node failures", words.period(usage["period"])
        yield Table("node_failures", title, columns, _rows(usage), subtitle=period, total=lost, note=note)


SECTION = Section(blocks=_blocks, sheets=[usage_sheet("node_failures.csv", ["account"], "cost", _rows)])
