"""The files of slurm_files."""

import difflib
import os
from collections.abc import Iterator

from ....module_utils._errors import InputError
from ....module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import Cluster
from ..hosts import Hosts
from ..listed_files import ListedFile, naming_entry
from ..slurm_files import least_action


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    for listed in cluster.spec.files:
        with naming_entry(listed.name):
            roles = _roles(listed, cluster.hosts)
        # That of the primary, if it gets one. Where no host that gets it was reached, there is none.
        text = listed.text if listed.text is not None else next(iter(listed.text_by_host.values()), None)
        if text is not None:
            yield ManagedFile(
                listed.name,
                text,
                0o600 if listed.secret and listed.mode is None else listed.mode,
                roles,
                listed.on_change or least_action(listed.name, cluster.release),
                listed.secret,
                listed.owner or _reader(listed, cluster),
                listed.group,
            )


def _roles(listed: ListedFile, hosts: Hosts) -> list[str]:
    roles = []
    for name in listed.hosts:
        own = [role for role, group in ROLE_GROUPS.items() if group == name]
        if not own and name != "all" and name not in hosts.groups and name not in hosts.by_name:
            near = "".join(f" Is it {word}?" for word in difflib.get_close_matches(name, hosts.groups, 1))
            raise InputError(f"its hosts have {name}, which is no group of the inventory.{near}")
        roles += own or [f"group:{name}"]
    return [] if "all" in listed.hosts else roles


def _reader(listed: ListedFile, cluster: Cluster) -> str:
    """slurmctld does not run as root, and must read a secret in its folder."""
    is_in_folder = listed.secret and not os.path.isabs(listed.name) and not listed.group
    return cluster.conf.settings.get("slurmuser", "") if is_in_folder and cluster.has_slurm_user else ""
