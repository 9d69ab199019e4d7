"""The partitions."""

import math
from collections.abc import Iterator

from ....module_utils._slurm.jobs import seconds_in
from ..lookups import CAPACITY_STATES, count_omitted
from ..schema.document import ClusterReport, Finding
from ..schema.facts import Capacity, PartitionFacts
from ..section import Metric, Section, finding
from ..table import Column, Table


def _partitions(cluster: ClusterReport) -> list[PartitionFacts]:
    return cluster["slurm"].get("partitions", []) if cluster["slurm"] else []


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    for partition in _partitions(cluster):
        if partition["state"] != "UP":
            effect = "Its jobs do not start." if partition["state"] == "DOWN" else "It takes no new jobs."
            yield finding(
                "warning", f"Partition {partition['name']} is {partition['state'].lower()}", effect, "partitions"
            )


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    columns: list[Column[PartitionFacts]] = [
        Column("Partition", "partition", "name", opens=True),
        Column("Nodes", "node", lambda row: row["hostlist"] or None, folded=True),
        Column("State", "text", _state),
        Column("Nodes", "count", lambda row: row["nodes"]["total"]),
        Column("Idle", "count", lambda row: row["nodes"]["by_state"].get("idle", 0)),
        Column("CPUs", "count", lambda row: row["cpus"]["total"]),
        Column("CPUs in use", "share", lambda row: _share_in_use(row["cpus"])),
        Column("GPUs", "count", lambda row: row["gpus"]["total"]),
        Column("GPUs in use", "share", lambda row: _share_in_use(row["gpus"])),
        Column("Memory", "memory", "memory_mb"),
        Column("Time limit", "duration", lambda row: seconds_in(row["max_time"]) or math.inf),
    ]
    if slurm := cluster["slurm"]:
        rows = _partitions(cluster)
        yield Table("partitions", "Partitions", columns, rows, omitted=count_omitted(slurm, "partitions", len(rows)))


def _state(partition: PartitionFacts) -> str:
    flags = [flag for flag in ("default", "hidden") if partition.get(flag)]
    return ", ".join([partition["state"].lower(), *flags])


def _share_in_use(use: Capacity) -> float | None:
    return use["allocated"] / use["total"] if use["total"] else None


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    for partition in _partitions(cluster):
        labels = {"partition": partition["name"]}
        up = int(partition["state"] == "UP")
        yield Metric("partition_up", "Whether the partition takes and starts jobs.", [(labels, up)])
        for resource, use in (("CPUs", partition["cpus"]), ("GPUs", partition["gpus"])):
            yield Metric(
                f"partition_{resource.lower()}",
                f"A partition's {resource}. A node in two partitions counts in both.",
                [({**labels, "state": state}, use[state]) for state in CAPACITY_STATES],
            )


SECTION = Section(findings=_findings, blocks=_blocks, metrics=_metrics)
