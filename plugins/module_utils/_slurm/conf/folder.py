"""Converts a cluster's configuration folder to the plain data that `slurm_config_info` returns."""

import os
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, TypeVar

from ..._errors import InputError
from ..._hostlist import fold
from ..settings import Release
from .checks import objections
from .gres_conf import GresConf, read_gres_conf
from .keys import spelt
from .lines import read_plain_conf
from .records import record
from .removed import removed_settings
from .secrets import is_secret
from .slurm_conf import LAYOUT, RECORDS, REPEATABLE, Keys, SlurmConf, read_slurm_conf

SUBSETS = ("nodes", "partitions", "variables")
_Content = TypeVar("_Content")


class ConfigFolder(NamedTuple):
    slurm: SlurmConf
    gres: GresConf
    cgroup: Optional[Dict[str, str]]


def read_folder(path: str) -> ConfigFolder:
    """Read slurm.conf, and the gres.conf and cgroup.conf beside it if they exist."""
    slurm = read_slurm_conf(path)
    if not slurm.settings and not slurm.nodes and not slurm.partitions:
        raise InputError(f"{path} holds no setting. Check that it is the cluster's slurm.conf.")
    folder = os.path.dirname(path)
    gres = _read_if_exists(read_gres_conf, folder, "gres.conf") or GresConf([], {}, [], [])
    return ConfigFolder(slurm, gres, _read_if_exists(read_plain_conf, folder, "cgroup.conf"))


def own_files(folder: str, node: Optional[str], database: bool) -> Dict[str, object]:
    """Read this host's copy of the files that may differ between hosts. `node` is None on a host that is no node."""
    gres = _read_if_exists(read_gres_conf, folder, "gres.conf") if node else None
    cgroup = _read_if_exists(read_plain_conf, folder, "cgroup.conf") if node else None
    slurmdbd = _read_if_exists(read_plain_conf, folder, "slurmdbd.conf") if database else None
    return {
        "configured": os.path.exists(os.path.join(folder, "slurm.conf")),
        "gres": None if gres is None or not node else [_with_manual_spelling(keys) for keys in gres.for_node(node)],
        "cgroup": None if cgroup is None else _with_manual_spelling(cgroup),
        "slurmdbd": slurmdbd
        and _with_manual_spelling({key: value for key, value in slurmdbd.items() if key != "storagepass"}),
    }


def describe(
    folder: ConfigFolder, subsets: Sequence[str], release: Optional[Release], warn: Callable[[str], None]
) -> Dict[str, object]:
    conf = folder.slurm
    removed = removed_settings({**conf.settings, **(folder.cgroup or {})}, release) if release else []
    for message in [*(setting.message for setting in removed), *_unknown_nodes(conf)]:
        warn(message)
    result: Dict[str, object] = {
        "config": _config(conf),
        "withheld": [_key_spelling(conf, key) for key, value in conf.settings.items() if is_secret(key, value)],
        "files": [*conf.files, *folder.gres.files],
        "release": release and str(release),
        "removed": [
            {"key": item.key, "value": item.value, "fatal": item.fatal, "replacement": item.replacement}
            for item in removed
        ],
    }
    if "nodes" in subsets:
        result["nodes"] = [
            record(name, keys, folder.gres.for_node(name)).as_dict() for name, keys in conf.nodes.items()
        ]
    if "partitions" in subsets:
        result["partitions"] = [
            {"name": name, "nodes": fold(nodes), "total_nodes": len(nodes), "config": _with_manual_spelling(keys)}
            for name, (keys, nodes) in conf.partitions.items()
        ]
    if "variables" in subsets:
        result["variables"] = _variables(folder)
        for objection in objections(conf, folder.gres, folder.cgroup or {}, release):
            outcome = f"Slurm {release} does not start with this" if objection.fatal and release else "Taken as it is"
            warn(f"{outcome}: {objection.message}")
        if "\ufffd" in str(result["variables"]):
            warn("A value is not valid UTF-8, and has \ufffd in place of the bad bytes. Correct it in the variables.")
    return result


def _read_if_exists(read: Callable[[str], _Content], folder: str, name: str) -> Optional[_Content]:
    path = os.path.join(folder, name)
    return read(path) if os.path.lexists(path) else None


def _variables(folder: ConfigFolder) -> Dict[str, object]:
    """Return the variables from which site.yml writes equivalent files."""
    conf = folder.slurm
    config = _config(conf)
    if "ClusterName" not in config:
        raise InputError(f"{conf.files[0]} has no ClusterName, without which Slurm does not start. Add it.")
    variables = {
        "slurm_cluster_name": config.pop("ClusterName"),
        "slurm_use_defaults": False,
        "slurm_config": config,
        "slurm_nodes": [
            {"name": names, **_with_manual_spelling(_with_explicit_layout(keys))} for names, keys in conf.node_lines
        ],
        "slurm_partitions": _partition_entries(conf),
        "slurm_gres_config": [
            {**({} if names is None else {"NodeName": names}), **_with_manual_spelling(keys)}
            for names, keys in folder.gres.lines
        ],
    }
    if folder.cgroup is not None:
        variables["slurm_cgroup_config"] = _with_manual_spelling(folder.cgroup)
    return variables


def _partition_entries(conf: SlurmConf) -> List[Dict[str, str]]:
    entries = [{"name": name, **_with_manual_spelling(keys)} for name, (keys, _) in conf.partitions.items()]
    for entry in entries:
        if "Nodes" in entry:
            entry["Nodes"] = ",".join(entry["Nodes"].replace(",", " ").split())
    return entries


def _with_explicit_layout(keys: Keys) -> Keys:
    """Make Slurm's default of one socket explicit. Otherwise site.yml would discover the node's hardware."""
    return keys if keys.keys() & LAYOUT else {**keys, "sockets": "1"}


def _config(conf: SlurmConf) -> Dict[str, object]:
    return {
        _key_spelling(conf, key): conf.values(key) if key in REPEATABLE or key in RECORDS else value
        for key, value in conf.settings.items()
        if not is_secret(key, value)
    }


def _key_spelling(conf: SlurmConf, key: str) -> str:
    return spelt(conf.spellings.get(key, key))


def _with_manual_spelling(keys: Keys) -> Dict[str, str]:
    return {spelt(key): value for key, value in keys.items()}


def _unknown_nodes(conf: SlurmConf) -> List[str]:
    unknown = {name: partition.unknown(conf.nodes) for name, partition in conf.partitions.items()}
    return [
        f'Partition "{name}" lists {fold(nodes)[:200]}, which no NodeName line defines. slurmctld will not start.'
        for name, nodes in unknown.items()
        if nodes
    ]
