"""The slurm.conf settings that decide whether a budget is enforced, from the running controller or a planned file."""

import functools
import re
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple, TypeVar

from ..._waiting import wait_until
from ..client import SlurmClient
from ..conf.enforcement import enforced_by
from ..conf.records import layout
from ..conf.slurm_conf import SlurmConf
from ..gres import UNTYPED, gpus_in_gres, parse_gres
from ..nodes import Node
from ..partitions import Partition
from ..settings import Release, Settings
from ..times import duration_seconds
from .shares import SHARED, Share, shares_in

MULTIFACTOR = "priority/multifactor"
DECAYS = "decays"
_Item = TypeVar("_Item")


class BudgetPartition(NamedTuple):
    name: str
    weights: Optional[str]  # TRESBillingWeights
    qos: Optional[str]  # in lower case
    limits_time: bool  # whether a job submitted without a time limit gets one
    overtime: str = ""  # OverTimeLimit in upper case; empty if the cluster's applies
    allowed_qos: Tuple[str, ...] = ()  # empty if every QOS is allowed


class BudgetConfig(NamedTuple):
    enforce: List[str]  # AccountingStorageEnforce, in lower case
    priority_type: Optional[str]
    priority_flags: List[str]  # in lower case
    half_life: str
    reset_period: str  # in upper case
    partitions: List[BudgetPartition]
    calc_period: int = 300  # the seconds between two updates of the counters for running jobs
    overtime: str = "0"  # OverTimeLimit in upper case

    @property
    def decays(self) -> bool:
        return bool(re.search("[1-9]", self.half_life))

    @property
    def period(self) -> str:
        """The reset period in the form that a budget note stores."""
        return DECAYS if self.decays or self.priority_type != MULTIFACTOR else self.reset_period.lower()

    @property
    def lag(self) -> int:
        """The longest expected delay, in seconds, of a counter update or of a periodic reset."""
        return 2 * self.calc_period


class ClusterSetup(NamedTuple):
    """The settings, with lazy readers for the hardware. Only prices need the hardware, which is slow to read."""

    has_slurmdbd: bool
    config: BudgetConfig
    gpu_types: Callable[[], Dict[str, Set[str]]]  # by partition
    cpus: Callable[[], Dict[str, Dict[str, int]]]  # by partition and node
    shares: Callable[[], Dict[str, Set[Share]]]  # by partition


def live_setup(slurm: SlurmClient, settings: Settings) -> ClusterSetup:
    config = live_config(settings, slurm.partitions())
    nodes = functools.lru_cache(maxsize=1)(lambda: _nodes_with_shares(slurm))

    def cpus() -> Dict[str, Dict[str, int]]:
        found = nodes()
        names = (partition.name for partition in config.partitions)
        return {name: {node.name: node.cpus for node in found if name in node.partitions} for name in names}

    return ClusterSetup(
        settings.has_slurmdbd, config, lambda: live_gpu_types(config, nodes()), cpus, lambda: live_shares(nodes())
    )


def _nodes_with_shares(slurm: SlurmClient) -> List[Node]:
    """Read the nodes. After a restart, 22.05 shows `shard:0` for a node with busy shards until the node registers."""
    nodes: List[Node] = []

    def are_shown() -> bool:
        nodes[:] = slurm.nodes()
        kinds = {node.gres for node in nodes if node.busy and "NOT_RESPONDING" not in node.flags}
        return all(entry.amount for gres in kinds for entry in parse_gres(gres) if entry.name in SHARED)

    wait_until(are_shown, slurm.runner.timeout)
    return nodes


def planned_setup(conf: SlurmConf, release: Release) -> ClusterSetup:
    def cpus() -> Dict[str, Dict[str, int]]:
        return {
            name: {node: layout(node, conf.nodes[node]).cpus for node in partition.nodes if node in conf.nodes}
            for name, partition in conf.partitions.items()
        }

    has_slurmdbd = conf.has_slurmdbd
    return ClusterSetup(
        has_slurmdbd, planned_config(conf, release), lambda: planned_gpu_types(conf), cpus, lambda: planned_shares(conf)
    )


def live_config(settings: Settings, partitions: Sequence[Partition]) -> BudgetConfig:
    return BudgetConfig(
        enforce=settings.words("AccountingStorageEnforce"),
        priority_type=settings.get("PriorityType"),
        priority_flags=settings.words("PriorityFlags"),
        half_life=settings.get("PriorityDecayHalfLife") or "7-00:00:00",
        reset_period=(settings.get("PriorityUsageResetPeriod") or "NONE").upper(),
        partitions=list(map(_live_partition, partitions)),
        calc_period=duration_seconds(settings.get("PriorityCalcPeriod") or "00:05:00") or 0,
        overtime=_overtime(settings.get("OverTimeLimit")) or "0",
    )


def planned_config(conf: SlurmConf, release: Release) -> BudgetConfig:
    """Return the settings that a controller of this release would derive from the file."""
    settings = conf.settings
    return BudgetConfig(
        enforce=enforced_by(settings.get("accountingstorageenforce")),
        priority_type=settings.get("prioritytype", MULTIFACTOR if release >= Release(23, 11) else "priority/basic"),
        priority_flags=_words(conf, "priorityflags"),
        half_life=settings.get("prioritydecayhalflife", "7-00:00:00"),
        reset_period=settings.get("priorityusageresetperiod", "NONE").upper(),
        partitions=[_planned_partition(name, partition.keys) for name, partition in conf.partitions.items()],
        overtime=_overtime(settings.get("overtimelimit")) or "0",
    )


def live_gpu_types(config: BudgetConfig, nodes: Sequence[Node]) -> Dict[str, Set[str]]:
    """Return the GPU types of each partition. An untyped GPU has the type ""."""
    types: Dict[str, Set[str]] = {partition.name: set() for partition in config.partitions}
    for node in nodes:
        for name in types.keys() & node.partitions:
            types[name].update(_types(node.gpus))
    return types


def planned_gpu_types(conf: SlurmConf) -> Dict[str, Set[str]]:
    return _by_partition(conf, lambda gres: _types(gpus_in_gres(gres)))


def live_shares(nodes: Sequence[Node]) -> Dict[str, Set[Share]]:
    shares: Dict[str, Set[Share]] = {}
    for gres, partitions in {(node.gres, node.partitions) for node in nodes}:
        for name in partitions:
            shares.setdefault(name, set()).update(shares_in(parse_gres(gres)))
    return shares


def planned_shares(conf: SlurmConf) -> Dict[str, Set[Share]]:
    return _by_partition(conf, lambda gres: shares_in(parse_gres(gres)))


def _by_partition(conf: SlurmConf, read: Callable[[str], Set[_Item]]) -> Dict[str, Set[_Item]]:
    """Apply `read` to the Gres of every node, and collect the results by partition."""
    found: Dict[str, Set[_Item]] = {name: set() for name in conf.partitions}
    for name, partition in conf.partitions.items():
        for gres in {conf.nodes[node].get("gres", "") for node in partition.nodes if node in conf.nodes}:
            found[name].update(read(gres))
    return found


def _planned_partition(name: str, keys: Mapping[str, str]) -> BudgetPartition:
    limits_time = any(keys.get(key, "")[:1].isdigit() for key in ("defaulttime", "maxtime"))
    qos, overtime = keys.get("qos", "").lower() or None, _overtime(keys.get("overtimelimit"))
    return BudgetPartition(
        name, keys.get("tresbillingweights"), qos, limits_time, overtime, _allowed(keys.get("allowqos"))
    )


def _live_partition(one: Partition) -> BudgetPartition:
    overtime, allowed = _overtime(one.printed.get("OverTimeLimit")), _allowed(one.printed.get("AllowQos"))
    return BudgetPartition(one.name, one.weights, one.qos, one.limits_time, overtime, allowed)


def _overtime(text: Optional[str]) -> str:
    word = (text or "").upper().partition(" ")[0]
    return {"NONE": "", "INFINITE": "UNLIMITED", "-1": "UNLIMITED"}.get(word, word)


def _allowed(text: Optional[str]) -> Tuple[str, ...]:
    return tuple(name for name in (text or "").lower().split(",") if name not in ("", "all"))


def _types(gpus: Mapping[str, int]) -> Set[str]:
    return {"" if gpu_type == UNTYPED else gpu_type for gpu_type in gpus}


def _words(conf: SlurmConf, key: str) -> List[str]:
    return [word for word in conf.settings.get(key, "").lower().split(",") if word not in ("", "0", "none")]
