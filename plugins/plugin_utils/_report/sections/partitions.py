"""The partitions."""

from collections.abc import Iterator

from ..lookups import CAPACITY_STATES, count_omitted
from ..schema import Capacity, Cluster, Finding, PartitionFacts
from ..section import Metric, Section, finding
from ..table import Column, Table


def _partitions(cluster: Cluster) -> list[PartitionFacts]:
    return cluster["slurm"].get("partitions", []) if cluster["slurm"] else []


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    for partition in _partitions(cluster):
        if partition["state"] != "UP":
            effect = "Its jobs do not start." if partition["state"] == "DOWN" else "It takes no new jobs."
            yield finding(
                "warning", f"Partition {partition['name']} is {partition['state'].lower()}", effect, "partitions"
            )


def _blocks(cluster: Cluster) -> Iterator[Table]:
    columns: list[Column[PartitionFacts]] = [
        Column("Partition", "text", lambda row: row["name"] + " (default)" * row["default"]),
        Column("State", "text", lambda row: row["state"].lower() + ", hidden" * row["hidden"]),
        Column("Nodes", "count", lambda row: row["nodes"]["total"]),
        Column("Idle", "count", lambda row: row["nodes"]["by_state"].get("idle", 0)),
        Column("CPUs", "count", lambda row: row["cpus"]["total"]),
        Column("CPUs in use", "share", lambda row: _share_in_use(row["cpus"])),
        Column("GPUs", "count", lambda row: row["gpus"]["total"]),
        Column("GPUs in use", "share", lambda row: _share_in_use(row["gpus"])),
        Column("Memory", "memory", "memory_mb"),
        Column("Time limit", "text", lambda row: row["max_time"].lower()),
    ]
    if slurm := cluster["slurm"]:
        rows = _partitions(cluster)
        yield Table("partitions", "Partitions", columns, rows, omitted=count_omitted(slurm, "partitions", len(rows)))


def _share_in_use(use: Capacity) -> float | None:
    return use["allocated"] / use["total"] if use["total"] else None


def _metrics(cluster: Cluster) -> Iterator[Metric]:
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
