"""The controller's partitions, from `scontrol show partitions`."""

from typing import List, NamedTuple

from .._errors import ParseError
from .._runner import Runner

COMMAND = ("scontrol", "--all", "--oneliner", "show", "partitions")


class Partition(NamedTuple):
    name: str
    state: str  # UP, DOWN, DRAIN or INACTIVE
    default: bool
    hidden: bool
    nodes: str  # a hostlist; empty where there are none
    total_nodes: int
    total_cpus: int
    max_time: str  # as Slurm prints it: 7-00:00:00 or UNLIMITED


def parse_partitions(text: str) -> List[Partition]:
    if text.strip() == "No partitions in the system":
        return []
    return [_partition(line) for line in text.strip().split("\n")]


def read_partitions(runner: Runner) -> List[Partition]:
    """Every partition, the hidden ones too, in Slurm's order."""
    return parse_partitions(runner.run(COMMAND))


def _partition(line: str) -> Partition:
    keys = {key: value for key, _, value in (word.partition("=") for word in line.split())}
    try:
        return Partition(
            name=keys["PartitionName"],
            state=keys["State"],
            default=keys["Default"] == "YES",
            hidden=keys["Hidden"] == "YES",
            nodes="" if keys["Nodes"] == "(null)" else keys["Nodes"],
            total_nodes=int(keys["TotalNodes"]),
            total_cpus=int(keys["TotalCPUs"]),
            max_time=keys["MaxTime"],
        )
    except (KeyError, ValueError) as error:
        raise ParseError(f"`scontrol show partitions` printed a line that is no partition: {line[:300]!r}") from error
