"""Renders the files listed in slurm_files."""

import os
from collections.abc import Iterator

from ....module_utils._errors import InputError
from ....module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._wording import did_you_mean
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..listed_files import ListedFile, errors_for_entry
from ..slurm_files import required_action


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    for listed in cluster.spec.files:
        with errors_for_entry(listed.name):
            roles = _roles(listed, cluster.hosts)
        # For a template, prefer the primary's text. There is no text if none of the file's hosts was reached.
        text = listed.text if listed.text is not None else next(iter(listed.text_by_host.values()), None)
        if text is not None:
            yield ManagedFile(
                listed.name,
                text,
                0o600 if listed.secret and listed.mode is None else listed.mode,
                roles,
                listed.on_change or required_action(listed.name, cluster.release),
                listed.secret,
                listed.owner or _default_owner(listed, cluster),
                listed.group,
            )


def _roles(listed: ListedFile, hosts: Hosts) -> list[str]:
    roles = []
    for name in listed.hosts:
        group_roles = [role for role, group in ROLE_GROUPS.items() if group == name]
        if not group_roles and name != "all" and name not in hosts.groups and name not in hosts.by_name:
            hint = did_you_mean(name, hosts.groups)
            raise InputError(f"its hosts include {name}, which is not a group of the inventory.{hint}")
        roles += group_roles or [f"group:{name}"]
    return [] if "all" in listed.hosts else roles


def _default_owner(listed: ListedFile, cluster: PlannedCluster) -> str:
    """SlurmUser owns a secret in the configuration folder, because slurmctld does not run as root."""
    is_in_folder = listed.secret and not os.path.isabs(listed.name) and not listed.group
    return cluster.conf.settings.get("slurmuser", "") if is_in_folder and cluster.has_slurm_user else ""
