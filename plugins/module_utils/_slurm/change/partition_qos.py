"""slurmctld fails if a partition names a QOS that slurmdbd lacks. A trial has no slurmdbd, so it misses this."""

from typing import Dict, List, Optional, Sequence

from ..settings import Release
from .compare import Parsed
from .difference import Change
from .live import stored_rows
from .primary import Primary

_CHECKS_QOS_LISTS_FROM = Release(25, 11)


def unknown_qos(primary: Primary, change: Change, declared: Sequence[str]) -> List[str]:
    """`declared` lists the QOS that this run will add to slurmdbd."""
    known = {"normal", *map(str.lower, declared), *_qos_in_partitions(change.olds[0], change.release)}
    unsure = {
        qos: partition for qos, partition in _qos_in_partitions(change.new, change.release).items() if qos not in known
    }
    stored = stored_rows(primary, change, ["qos"], ["Name"]) if unsure else []
    return [
        f'Partition "{partition}" names the QOS {qos}, which slurmdbd does not list, so slurmctld would fail. '
        "Add the QOS to slurm_qos."
        for qos, partition in unsure.items()
        if qos not in stored
    ]


def _qos_in_partitions(parsed: Optional[Parsed], release: Release) -> Dict[str, str]:
    """Map each QOS to a partition that names it. Without slurmdbd, the control node has already checked them."""
    if not parsed or not parsed.conf.has_slurmdbd:
        return {}
    keys = ("qos", "allowqos", "denyqos") if release >= _CHECKS_QOS_LISTS_FROM else ("qos",)
    return {
        qos: name
        for name, partition in parsed.conf.partitions.items()
        for key in keys
        for qos in partition.keys.get(key, "").lower().split(",")
        if qos and (key, qos) != ("allowqos", "all")
    }
