"""slurmctld dies of a partition's QOS that slurmdbd lacks, and a trial has no slurmdbd to show it."""

from typing import Dict, List, Optional, Sequence

from ..settings import Release
from .compare import Parsed
from .difference import Change
from .live import stored_rows
from .primary import Primary

_LISTS_COUNT_FROM = Release(25, 11)


def unknown_qos(primary: Primary, change: Change, declared: Sequence[str]) -> List[str]:
    """`declared` are those that slurmdbd is yet to be given."""
    known = {"normal", *map(str.lower, declared), *_named(change.olds[0], change.release)}
    unsure = {qos: partition for qos, partition in _named(change.new, change.release).items() if qos not in known}
    stored = stored_rows(primary, change, ["qos"], ["Name"]) if unsure else []
    return [
        f'Partition "{partition}" names the QOS {qos}, which slurmdbd does not list, and slurmctld would die of '
        "it. Add it to slurm_qos."
        for qos, partition in unsure.items()
        if qos not in stored
    ]


def _named(parsed: Optional[Parsed], release: Release) -> Dict[str, str]:
    """Each QOS, with a partition that names it. Without slurmdbd, the control node has judged them."""
    if not parsed or not parsed.conf.settings.get("accountingstoragetype", "").lower().endswith("slurmdbd"):
        return {}
    keys = ("qos", "allowqos", "denyqos") if release >= _LISTS_COUNT_FROM else ("qos",)
    return {
        qos: name
        for name, partition in parsed.conf.partitions.items()
        for key in keys
        for qos in partition.keys.get(key, "").lower().split(",")
        if qos and (key, qos) != ("allowqos", "all")
    }
