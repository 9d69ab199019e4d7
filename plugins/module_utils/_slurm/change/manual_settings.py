"""Names the settings that were made with scontrol, and that slurmctld forgets when it reads its files again."""

from typing import Dict, Iterator, List, Mapping, Set, Tuple

from ..._hostlist import expand, fold
from ..conf.keys import spelt
from ..conf.slurm_conf import SlurmConf
from ..settings import Settings
from ..situation import Situation
from ..trial.files import ACCOUNTING_PARTITION_KEYS
from .difference import Change
from .prediction import Prediction

# Slurm derives these from other keys or settings. The change itself keeps State.
_DERIVED = ("state", "totalcpus", "totalnodes", "tres", "nodesets", "nodeindices", "selecttypeparameters")
# A key that Slurm prints, and the keys of the files that also decide its value.
_DECIDED_BY = {
    "defmempercpu": ("defmempernode",),
    "defmempernode": ("defmempercpu",),
    "maxmempercpu": ("maxmempernode",),
    "maxmempernode": ("maxmempercpu",),
    "allowaccounts": ("denyaccounts",),
    "allowqos": ("denyqos",),
    "prioritytier": ("priority",),
    "priorityjobfactor": ("priority",),
    "jobdefaults": ("defcpupergpu", "defmempergpu"),
    "oversubscribe": ("exclusive", "selecttype"),
    "exclusive": ("oversubscribe", "exclusiveuser", "exclusivetopo"),
    "preemptmode": ("preempttype",),
}
_DEBUG_LEVELS = ("quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5")
# What scontrol can set on the controller itself, with Slurm's defaults.
_CONTROLLER_DEFAULTS = {
    "slurmctlddebug": "info",
    "debugflags": "",
    "slurmschedloglevel": "0",
    "fairsharedampeningfactor": "1",
}
_POWER_SAVING = ("suspendexcnodes", "suspendexcparts", "suspendexcstates")


def undone_settings(change: Change, prediction: Prediction) -> List[str]:
    """Compare the running controller with the rehearsed one, apart from what the files change."""
    old, live, after = change.olds[0], prediction.before, prediction.after
    if not (old and live and after):
        return []
    omitted = () if prediction.accounts.after or not old.conf.has_slurmdbd else ACCOUNTING_PARTITION_KEYS
    return [
        *(_of_the_controller(old.conf, change.new.conf, prediction.settings) if prediction.settings else ()),
        *_of_partitions(old.conf, change.new.conf, live, after, {*_DERIVED, *omitted}),
        *_of_nodes(old.conf, change.new.conf, live, after),
    ]


def _of_the_controller(old: SlurmConf, new: SlurmConf, live: Settings) -> Iterator[str]:
    keeps_power_saving = "keeppowersavesettings" in new.settings.get("reconfigflags", "").lower()
    for key, default in {
        **_CONTROLLER_DEFAULTS,
        **dict.fromkeys(() if keeps_power_saving else _POWER_SAVING, ""),
    }.items():
        declared, value = old.settings.get(key, default), live.get(key) or default
        if key == "slurmctlddebug" and declared.isdecimal():
            declared = _DEBUG_LEVELS[min(int(declared), len(_DEBUG_LEVELS) - 1)]
        if old.settings.get(key) == new.settings.get(key) and _words(value) != _words(declared):
            yield f"{spelt(key)}={value}"


def _of_partitions(
    old: SlurmConf, new: SlurmConf, live: Situation, after: Situation, ignored: Set[str]
) -> Iterator[str]:
    for name, printed in live.partition_keys.items():
        if name not in old.partitions and name not in after.partitions:
            yield f"the partition {name}"
        if name not in old.partitions or name not in new.partitions:
            continue
        before, now, rehearsed = old.partitions[name], new.partitions[name], after.partition_keys.get(name, printed)
        for key, value in printed.items():
            related = (key.lower(), *_DECIDED_BY.get(key.lower(), ()))
            in_files = [
                [(side.keys.get(other), conf.settings.get(other)) for other in related]
                for side, conf in ((before, old), (now, new))
            ]
            if key == "Nodes":
                # Dynamic nodes are not in the files.
                members = _words(value).intersection(map(str.lower, old.nodes))
                is_manual = members != {node.lower() for node in before.nodes}
            else:
                is_manual = in_files[0] == in_files[1] and key.lower() not in ignored
            if is_manual and _words(value) != _words(rehearsed.get(key, "")):
                yield f"{key}={value} of the partition {name}"
    yield from (
        f"the deletion of the partition {name}"
        for name in old.partitions
        if name not in live.partitions and name in after.partitions
    )


def _of_nodes(old: SlurmConf, new: SlurmConf, live: Situation, after: Situation) -> Iterator[str]:
    nodes: Dict[Tuple[str, str], List[str]] = {}
    for name, node in live.nodes.items():
        rehearsed = after.nodes.get(name)
        if (
            not rehearsed
            or name not in old.nodes
            or (node.weight, node.features) == (rehearsed.weight, rehearsed.features)
        ):
            continue
        values: Mapping[str, Tuple[str, str]] = {
            "weight": (str(node.weight), str(rehearsed.weight)),
            "features": (",".join(sorted(node.features)), ",".join(sorted(rehearsed.features))),
        }
        for key, (value, later) in values.items():
            if value != later and old.nodes[name].get(key) == new.nodes.get(name, {}).get(key):
                nodes.setdefault((key, value), []).append(name)
    return (f"{spelt(key)}={value} of {fold(names)}" for (key, value), names in nodes.items())


def _words(value: str) -> Set[str]:
    """Slurm prints a list in its own order and letter case, and folds the names of nodes."""
    text = value.lower().replace("(null)", "")
    return set(expand(text) if "[" in text and ":" not in text else filter(None, text.split(",")))
