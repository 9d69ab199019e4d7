"""Checks the programs that slurm.conf names. Slurm starts without them, but then drains each node that gets a job."""

import os
from typing import Collection, Iterable, List, Optional, Sequence

from ..conf.keys import spelt
from ..conf.programs import programs_of
from ..conf.slurm_conf import SlurmConf
from ..host.dropped_files import Dropped
from ..trial.submit_filter import FILE_NAME, has_submit_filter
from .compare import Parsed


def missing_programs(
    roles: Sequence[str], new: SlurmConf, old: Optional[SlurmConf], planned: Collection[str]
) -> List[str]:
    """Check the programs that are new on this host. `planned` lists the paths that the run will write."""
    refusals = []
    for key, path in programs_of(new, roles):
        if not _is_local_file(path) or path in planned or (old and path in old.values(key)):
            continue
        if not os.path.isfile(path):
            refusals.append(f"{spelt(key)} is {path}, which is not on this host. Install it first.")
        elif not os.stat(path).st_mode & 0o111:
            refusals.append(f"{spelt(key)} is {path}, which is not executable here. Give it the mode 0755.")
    return refusals


def missing_key(folder: str, new: SlurmConf, planned: Collection[str]) -> List[str]:
    """No trial has the cluster's key. Without it, no daemon starts under auth/slurm."""
    paths = [os.path.join(folder, name) for name in ("slurm.key", "slurm.jwks")]
    if new.settings.get("authtype", "").rpartition("/")[2] != "slurm":
        return []
    if any(path in planned or os.path.exists(path) for path in paths):
        return []
    return [f"AuthType=auth/slurm needs {paths[0]}, which is not on this host. Add the key to slurm_files."]


def new_on_nodes(new: SlurmConf, old: SlurmConf) -> List[str]:
    return [path for key, path in programs_of(new, ["compute"]) if _is_local_file(path) and path not in old.values(key)]


def still_named(folder: str, dropped: Iterable[Dropped], new: Parsed, roles: Sequence[str]) -> List[str]:
    """Refuse to remove a file that a host with these roles still needs in the new configuration."""
    uses = {os.path.join(folder, path): f"is the {spelt(key)}" for key, path in programs_of(new.conf, roles)}
    uses.update(dict.fromkeys([*new.conf.files, *new.gres.files], "is named by an Include"))
    if has_submit_filter(new.conf.settings) and not {"primary", "backup"}.isdisjoint(roles):
        uses[os.path.join(folder, FILE_NAME)] = "is needed for JobSubmitPlugins=lua"
    paths = [os.path.join(folder, item.file.name) for item in dropped if item.current and item.wanted is None]
    return [
        f"{path} is no longer in the inventory and would be removed, but it {uses[path]}. "
        "Keep the file, or remove the setting too."
        for path in paths
        if path in uses
    ]


def _is_local_file(path: str) -> bool:
    """A pattern may match nothing, and a name without a folder is sent by the controller."""
    return os.path.isabs(path) and not set("*?[").intersection(path)
