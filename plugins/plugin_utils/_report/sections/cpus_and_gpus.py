"""The CPUs and GPUs that are in use now."""

from collections.abc import Iterator

from .. import words
from ..lookups import CAPACITY_STATES
from ..schema.document import ClusterReport
from ..schema.facts import Capacity
from ..section import Headline, Metric, Section
from ..table import Column, Table


class _GpuType(Capacity):
    type: str


def _headlines(cluster: ClusterReport) -> Iterator[Headline]:
    slurm = cluster["slurm"]
    if not slurm or "nodes" not in slurm:
        return
    for label, use in (("GPUs in use", slurm["gpus"]), ("CPUs in use", slurm["cpus"])):
        if use["total"]:
            used, unavailable = use["allocated"] / use["total"], use["unavailable"] / use["total"]
            detail = f"{words.percent(used)}; {use['free']:,} free"
            if unavailable:
                detail += f", {use['unavailable']:,} out"
            yield Headline(label, f"{use['allocated']:,}", f"of {use['total']:,}", detail, used, unavailable)


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    slurm = cluster["slurm"]
    if not slurm or "nodes" not in slurm:
        return
    columns: list[Column[_GpuType]] = [
        Column("Type", "text", "type"),
        Column("In use", "count", "allocated"),
        Column("Free", "count", "free"),
        Column("Out", "count", "unavailable"),
        Column("Total", "count", "total"),
        Column("Share in use", "share", lambda row: words.share(row["allocated"], row["total"])),
    ]
    rows: list[_GpuType] = [{"type": name, **use} for name, use in slurm["gpus"]["by_type"].items()]
    yield Table("gpus", "GPUs by type", columns, rows, in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    slurm = cluster["slurm"]
    if not slurm or "nodes" not in slurm:
        return
    meaning = "that are allocated, free, or unavailable on nodes out of service."
    yield Metric("cpus", f"CPUs {meaning}", [({"state": state}, slurm["cpus"][state]) for state in CAPACITY_STATES])
    types = slurm["gpus"]["by_type"].items()
    samples = [({"type": name, "state": state}, gpus[state]) for name, gpus in types for state in CAPACITY_STATES]
    yield Metric("gpus", f"GPUs {meaning}", samples)


SECTION = Section(headlines=_headlines, blocks=_blocks, metrics=_metrics)
