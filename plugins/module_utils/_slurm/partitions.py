"""The controller's partitions, from `scontrol show partitions`."""

from typing import List, Mapping, NamedTuple, Optional, Tuple

from .._errors import ParseError
from .._runner import Runner

COMMAND = ("scontrol", "--all", "--oneliner", "show", "partitions")


class Partition(NamedTuple):
    name: str
    state: str  # UP, DOWN, DRAIN or INACTIVE
    default: bool
    hidden: bool
    nodes: str  # a hostlist; empty where there are none
    max_time: str  # as Slurm prints it: 7-00:00:00 or UNLIMITED
    limits_time: bool  # whether a job that gives no time limit gets one
    weights: Optional[str]  # TRESBillingWeights
    qos: Optional[str]  # the partition's QOS; in lower case, as is listed_qos
    listed_qos: Tuple[str, ...]  # the names in AllowQos and DenyQos
    node_count: int  # including the nodes that Slurm does not show
    min_nodes: int  # for each job
    max_nodes: Optional[int]
    printed: Mapping[str, str] = {}  # every key, as Slurm spells it


def parse_partitions(text: str) -> List[Partition]:
    if text.strip() == "No partitions in the system":
        return []
    return [_partition(line) for line in text.strip().split("\n")]


def read_partitions(runner: Runner) -> List[Partition]:
    """Read every partition, including hidden ones, in Slurm's order."""
    return parse_partitions(runner.run(COMMAND))


def _partition(line: str) -> Partition:
    keys = {key: value for key, _, value in (word.partition("=") for word in line.split())}
    listed = f"{keys.get('AllowQos', '')},{keys.get('DenyQos', '')}".lower().split(",")
    try:
        return Partition(
            name=keys["PartitionName"],
            state=keys["State"],
            default=keys["Default"] == "YES",
            hidden=keys["Hidden"] == "YES",
            nodes="" if keys["Nodes"] == "(null)" else keys["Nodes"],
            max_time=keys["MaxTime"],
            limits_time=any(keys.get(key, "")[:1].isdigit() for key in ("DefaultTime", "MaxTime")),
            weights=keys.get("TRESBillingWeights"),
            qos=None if keys.get("QoS", "N/A") == "N/A" else keys["QoS"].lower(),
            listed_qos=tuple(name for name in listed if name not in ("", "all")),
            node_count=int(keys.get("TotalNodes", 0)),
            min_nodes=int(keys.get("MinNodes", 0)),
            max_nodes=int(keys["MaxNodes"]) if keys.get("MaxNodes", "").isdigit() else None,
            printed=keys,
        )
    except (KeyError, ValueError) as error:
        raise ParseError(f"`scontrol show partitions` printed a line that cannot be read: {line[:300]!r}") from error
