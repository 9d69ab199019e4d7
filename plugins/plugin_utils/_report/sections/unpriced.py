"""Usage that has no price in the price list."""

from collections.abc import Iterator

from .. import words
from ..lookups import usage_of
from ..schema.document import ClusterReport, Finding
from ..schema.usage import UnpricedUsage
from ..section import Section, finding
from ..table import Column, Table


def _unpriced(cluster: ClusterReport) -> list[UnpricedUsage]:
    """Return no rows if there is no price list at all."""
    usage = usage_of(cluster)
    return usage["unpriced"] if usage and usage["currency"] else []


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    if kinds := sorted({row["gpu_type"] or "CPUs" for row in _unpriced(cluster) if row["resource"] in ("cpu", "gpu")}):
        detail = f"slurm_rates lacks a price for {', '.join(kinds)}."
        yield finding("warning", "Some usage has no price", detail, "unpriced")


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    columns: list[Column[UnpricedUsage]] = [
        Column("Partition", "partition", "partition"),
        Column(
            "Resource", "text", lambda row: f"GPU {row['gpu_type']}" if row["gpu_type"] else row["resource"].upper()
        ),
        Column("Hours", "hours", "hours"),
    ]
    if usage := usage_of(cluster):
        yield Table(
            "unpriced", "Usage with no price", columns, _unpriced(cluster), subtitle=words.period(usage["period"])
        )


SECTION = Section(findings=_findings, blocks=_blocks)
