"""Compares two sets of files, and chooses the least disruptive action that applies the difference."""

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

# From this release on, a reconfigure replaces the daemons' processes, so it applies almost any change.
RELAUNCHES = Release(23, 11)
_RECONFIGURE_ADDS_NODES = Release(24, 11)
_ALWAYS_RESTART_ALL = (
    *("slurmctldport", "slurmdport", "authtype", "authinfo", "credtype", "clustername", "slurmuser", "slurmduser"),
    *("slurmctldhost", "slurmctldaddr", "controlmachine", "controladdr", "backupcontroller", "backupaddr"),
    # A reconfigure passes the open sockets and slurmd's cgroup to the new processes.
    *("slurmdspooldir", "communicationparameters", "tlstype", "cgroupslice"),
)
_ALWAYS_RESTART_CONTROLLER = ("authalttypes", "authaltparameters", "statesavelocation")
_OLD_RELEASE_RESTART_CONTROLLER = (
    *("accountingstorageenforce", "accountingstoragetres", "accountingstoragetype", "accountingstoragehost"),
    *("accountingstorageport", "accountingstoragepass", "accountingstoragebackuphost", "maxjobcount", "maxnodecount"),
    *("schedulertype", "selecttypeparameters", "slurmctldparameters", "prioritytype", "preempttype", "jobcomptype"),
    *("burstbuffertype", "jobsubmitplugins", "powerplugin"),
)
_OLD_RELEASE_RESTART_ALL = ("grestypes", "plugindir", "slurmdparameters", "prologflags", "cgroupmountpoint")
_SLURMD_KEYS = ("nodeaddr", "nodehostname", "bcastaddr", "corespeccount", "cpuspeclist", "memspeclimit")


class Parsed(NamedTuple):
    conf: SlurmConf
    gres: GresConf
    cgroup: Dict[str, str]
    others: Texts  # the files that are not parsed

    def resources(self, node: str) -> Tuple[object, ...]:
        """Return what running jobs depend on: the CPU layout, the GRES and the GRES devices."""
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
    """Return None if slurm.conf is missing or broken, so that a broken file can still be replaced."""
    try:
        return parse_set(folder, files) if files.get("slurm.conf") else None
    except InputError:
        return None


def with_own_gres(old: Parsed, own: Mapping[str, Sequence[Keys]]) -> Parsed:
    """Return `old` with each node's own gres.conf lines in place of the controller's."""
    named = {name: list(own.get(name, old.gres.for_node(name))) for name in old.conf.nodes}
    return old._replace(gres=old.gres._replace(named=named, common=[]))


def choose_action(
    olds: Iterable[Optional[Parsed]], new: Parsed, release: Release, files: Sequence[ManagedFile] = ()
) -> Action:
    """`olds` lists each configuration that the daemons may be using. None stands for an unknown one."""
    found = [action for old in olds for action in _actions(old, new, release, files)]
    kind = max((action.kind for action in found), key=ACTIONS.index, default=NOTHING)
    reasons = [reason for action in found if action.kind == kind for reason in action.reasons]
    needs = set(new.conf.nodes) if kind == RESTART_ALL else {node for action in found for node in action.needs}
    return Action(kind, list(dict.fromkeys(reasons)), needs)


def daemon_action(daemon: Daemon, kind: str) -> str:
    """Return the action for one daemon when the action for the cluster is `kind`."""
    return "none" if kind == NOTHING else "reload" if daemon.reloads and kind != RESTART_ALL else "restart"


def _actions(old: Optional[Parsed], new: Parsed, release: Release, files: Sequence[ManagedFile]) -> List[Action]:
    if old is None:
        return [Action(RESTART_ALL, ["there is no readable earlier configuration"], set())]
    keys = changed_keys(old.conf.settings, new.conf.settings) + changed_keys(old.cgroup, new.cgroup)
    actions = [Action(_setting_action(key, release), [f"{spelt(key)} changes"], set()) for key in keys]
    actions += [
        Action(RECONFIGURE, [f"the partition {name} changes"], set())
        for name in changed_keys(*(_partitions(side.conf) for side in (old, new)))
    ]
    differing = [name for name in changed_keys(old.others, new.others) if not _means_the_same(name, old, new)]
    actions += [Action(_file_action(file), [f"{file.name} changes"], set()) for file in files if file.name in differing]
    before, after = old.conf.nodes, new.conf.nodes
    for names, verb in ((set(after) - set(before), "added"), (set(before) - set(after), "removed")):
        # Nodes forward messages to each other, so every node must know all the others.
        if names:
            kind = RECONFIGURE if release >= _RECONFIGURE_ADDS_NODES else RESTART_ALL
            actions.append(Action(kind, [f"nodes are {verb} ({fold(names)})"], set(after)))
    changed: Dict[Tuple[str, bool], Set[str]] = {}
    for name in set(before) & set(after):
        if before[name] != after[name] or old.gres.for_node(name) != new.gres.for_node(name):
            changed.setdefault(_node_action(name, old, new, release), set()).add(name)
    for (kind, own), names in sorted(changed.items()):
        actions.append(Action(kind, [f"nodes change ({fold(names)})"], names if own else set()))
    return actions


def _means_the_same(name: str, old: Parsed, new: Parsed) -> bool:
    if name != TOPOLOGY_FILE:
        return False
    before, after = (read_topology(side.others.get(name) or "") for side in (old, new))
    return bool(before) and before == after


def _file_action(file: ManagedFile) -> str:
    """A configless slurmd receives a changed file only through a reconfigure."""
    return RECONFIGURE if file.is_sent and file.on_change == NOTHING else file.on_change


def _setting_action(key: str, release: Release) -> str:
    if key in _ALWAYS_RESTART_ALL:
        return RESTART_ALL
    if key in _ALWAYS_RESTART_CONTROLLER or (release < RELAUNCHES and key in _OLD_RELEASE_RESTART_CONTROLLER):
        return RESTART_CONTROLLER
    if release < RELAUNCHES and (key in _OLD_RELEASE_RESTART_ALL or key.endswith(("type", "plugin", "plugins"))):
        return RESTART_ALL
    return RECONFIGURE


def _node_action(name: str, old: Parsed, new: Parsed, release: Release) -> Tuple[str, bool]:
    """Return the action, and whether the node's own slurmd needs the new files."""
    keys = changed_keys(old.conf.nodes[name], new.conf.nodes[name])
    if "port" in keys:
        return RESTART_ALL, True
    devices = old.gres.for_node(name) != new.gres.for_node(name)
    if devices or old.resources(name) != new.resources(name) or set(keys) & set(_SLURMD_KEYS):
        return RECONFIGURE if release >= RELAUNCHES else RESTART_ALL, True
    return RECONFIGURE, False


def _partitions(conf: SlurmConf) -> Dict[str, object]:
    """Expand the node lists, so that different spellings of one list compare equal."""
    return {name: ({**part.keys, "nodes": ""}, set(part.nodes)) for name, part in conf.partitions.items()}


def changed_keys(old: Mapping[str, object], new: Mapping[str, object]) -> List[str]:
    return sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
