"""What differs between two sets of files, and the least that the daemons must do about it."""

import os
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._errors import InputError
from ..._hostlist import fold
from ..conf.gres_conf import GresConf, read_gres_conf
from ..conf.includes import inlined
from ..conf.keys import spelt
from ..conf.lines import read_plain_conf
from ..conf.records import gres_counts, layout
from ..conf.slurm_conf import Keys, SlurmConf, read_slurm_conf
from ..conf.topology import FILE_NAME as TOPOLOGY_FILE
from ..conf.topology import read_topology
from ..daemons.daemon import Daemon
from ..host.managed_file import (
    ACTIONS,
    NOTHING,
    PARSED_FILES,
    RECONFIGURE,
    RESTART_ALL,
    RESTART_CONTROLLER,
    ManagedFile,
    Texts,
)
from ..settings import Release

# From this release a reconfigure replaces the daemons' processes, and so takes almost any change.
RELAUNCHES = Release(23, 11)
_ADDS_NODES = Release(24, 11)
_ALWAYS_ALL = (
    *("slurmctldport", "slurmdport", "authtype", "authinfo", "credtype", "clustername", "slurmuser", "slurmduser"),
    *("slurmctldhost", "slurmctldaddr", "controlmachine", "controladdr", "backupcontroller", "backupaddr"),
    # A reconfigure hands the open sockets, and slurmd's cgroup, on to the new processes.
    *("slurmdspooldir", "communicationparameters", "tlstype", "cgroupslice"),
)
_ALWAYS_CONTROLLER = ("authalttypes", "authaltparameters", "statesavelocation")
_OLD_CONTROLLER = (
    *("accountingstorageenforce", "accountingstoragetres", "accountingstoragetype", "accountingstoragehost"),
    *("accountingstorageport", "accountingstoragepass", "accountingstoragebackuphost", "maxjobcount", "maxnodecount"),
    *("schedulertype", "selecttypeparameters", "slurmctldparameters", "prioritytype", "preempttype", "jobcomptype"),
    *("burstbuffertype", "jobsubmitplugins", "powerplugin"),
)
_OLD_ALL = ("grestypes", "plugindir", "slurmdparameters", "prologflags", "cgroupmountpoint")
_SLURMD_KEYS = ("nodeaddr", "nodehostname", "bcastaddr", "corespeccount", "cpuspeclist", "memspeclimit")


class Parsed(NamedTuple):
    conf: SlurmConf
    gres: GresConf
    cgroup: Dict[str, str]
    others: Texts  # the files that are not parsed

    def resources(self, node: str) -> Tuple[object, ...]:
        """What running jobs depend on: the CPU layout, the GRES and their devices."""
        keys = self.conf.nodes[node]
        devices = [
            sorted((key, value) for key, value in line.items() if key in ("name", "type", "file", "multiplefiles"))
            for line in self.gres.for_node(node)
            if "file" in line or "multiplefiles" in line
        ]
        return layout(node, keys), sorted(gres_counts(keys.get("gres", ""))), devices


class Action(NamedTuple):
    kind: str
    reasons: List[str]
    needs: Set[str]  # the nodes whose slurmd must have the new files for the change to work


def parse_set(folder: str, files: Texts) -> Parsed:
    texts = {name: (os.path.join(folder, name), inlined(folder, files, name)) for name in PARSED_FILES}
    return Parsed(
        read_slurm_conf(*texts["slurm.conf"]),
        read_gres_conf(*texts["gres.conf"]),
        read_plain_conf(*texts["cgroup.conf"]),
        {name: text for name, text in files.items() if name not in PARSED_FILES},
    )


def parse_old_set(folder: str, files: Texts) -> Optional[Parsed]:
    """None if there is no slurm.conf, or it is broken: replacing such a file must stay possible."""
    try:
        return parse_set(folder, files) if files.get("slurm.conf") else None
    except InputError:
        return None


def with_own_gres(old: Parsed, own: Mapping[str, Sequence[Keys]]) -> Parsed:
    """`old` with the gres.conf lines that these nodes have themselves."""
    named = {name: list(own.get(name, old.gres.for_node(name))) for name in old.conf.nodes}
    return old._replace(gres=old.gres._replace(named=named, common=[]))


def choose_action(
    olds: Iterable[Optional[Parsed]], new: Parsed, release: Release, files: Sequence[ManagedFile] = ()
) -> Action:
    """`olds` has each set that the daemons may be running on; None stands for one that is unknown."""
    found = [action for old in olds for action in _actions(old, new, release, files)]
    kind = max((action.kind for action in found), key=ACTIONS.index, default=NOTHING)
    reasons = [reason for action in found if action.kind == kind for reason in action.reasons]
    needs = set(new.conf.nodes) if kind == RESTART_ALL else {node for action in found for node in action.needs}
    return Action(kind, list(dict.fromkeys(reasons)), needs)


def daemon_action(daemon: Daemon, kind: str) -> str:
    """What one of the other daemons does when the action for the cluster is `kind`."""
    return "none" if kind == NOTHING else "reload" if daemon.reloads and kind != RESTART_ALL else "restart"


def _actions(old: Optional[Parsed], new: Parsed, release: Release, files: Sequence[ManagedFile]) -> List[Action]:
    if old is None:
        return [Action(RESTART_ALL, ["there is no readable earlier configuration"], set())]
    keys = _changed(old.conf.settings, new.conf.settings) + _changed(old.cgroup, new.cgroup)
    actions = [Action(_for_setting(key, release), [f"{spelt(key)} changes"], set()) for key in keys]
    actions += [
        Action(RECONFIGURE, [f"the partition {name} changes"], set())
        for name in _changed(*(_partitions(side.conf) for side in (old, new)))
    ]
    differing = [name for name in _changed(old.others, new.others) if not _means_the_same(name, old, new)]
    actions += [Action(_for_file(file), [f"{file.name} changes"], set()) for file in files if file.name in differing]
    before, after = old.conf.nodes, new.conf.nodes
    for names, verb in ((set(after) - set(before), "added"), (set(before) - set(after), "removed")):
        # Nodes pass messages on to one another, so each must know them all.
        if names:
            kind = RECONFIGURE if release >= _ADDS_NODES else RESTART_ALL
            actions.append(Action(kind, [f"nodes are {verb} ({fold(names)})"], set(after)))
    changed: Dict[Tuple[str, bool], Set[str]] = {}
    for name in set(before) & set(after):
        if before[name] != after[name] or old.gres.for_node(name) != new.gres.for_node(name):
            changed.setdefault(_for_node(name, old, new, release), set()).add(name)
    for (kind, own), names in sorted(changed.items()):
        actions.append(Action(kind, [f"nodes change ({fold(names)})"], names if own else set()))
    return actions


def _means_the_same(name: str, old: Parsed, new: Parsed) -> bool:
    if name != TOPOLOGY_FILE:
        return False
    before, after = (read_topology(side.others.get(name) or "") for side in (old, new))
    return bool(before) and before == after


def _for_file(file: ManagedFile) -> str:
    """A configless slurmd hears of a new text only through a reconfigure."""
    return RECONFIGURE if file.is_sent and file.on_change == NOTHING else file.on_change


def _for_setting(key: str, release: Release) -> str:
    if key in _ALWAYS_ALL:
        return RESTART_ALL
    if key in _ALWAYS_CONTROLLER or (release < RELAUNCHES and key in _OLD_CONTROLLER):
        return RESTART_CONTROLLER
    if release < RELAUNCHES and (key in _OLD_ALL or key.endswith(("type", "plugin", "plugins"))):
        return RESTART_ALL
    return RECONFIGURE


def _for_node(name: str, old: Parsed, new: Parsed, release: Release) -> Tuple[str, bool]:
    """The action, and whether the node's own slurmd is concerned."""
    keys = _changed(old.conf.nodes[name], new.conf.nodes[name])
    if "port" in keys:
        return RESTART_ALL, True
    devices = old.gres.for_node(name) != new.gres.for_node(name)
    if devices or old.resources(name) != new.resources(name) or set(keys) & set(_SLURMD_KEYS):
        return RECONFIGURE if release >= RELAUNCHES else RESTART_ALL, True
    return RECONFIGURE, False


def _partitions(conf: SlurmConf) -> Dict[str, object]:
    """How the members are written does not matter."""
    return {name: ({**part.keys, "nodes": ""}, set(part.nodes)) for name, part in conf.partitions.items()}


def _changed(old: Mapping[str, object], new: Mapping[str, object]) -> List[str]:
    return sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
