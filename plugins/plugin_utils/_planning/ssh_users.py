"""Reads the per-node variables slurm_restrict_ssh and slurm_ssh_users."""

import re

from ...module_utils._errors import InputError
from .hosts import Host, Hosts, HostVars
from .values import flag

_MAX_USERS = 200


def restricted_nodes(hosts: Hosts) -> list[Host]:
    name = "slurm_restrict_ssh"
    return [
        host
        for host in hosts.of("slurm_compute")
        if host.restricts_ssh and flag({name: host.restricts_ssh}, name, False)
    ]


def read_ssh_users(hosts: Hosts, hostvars: HostVars) -> dict[str, list[str]]:
    """Return the allowed users of each node that restricts logins, by inventory name."""
    names = (host.inventory_name for host in restricted_nodes(hosts))
    return {name: _users(hostvars[name].get("slurm_ssh_users") or [], name) for name in names}


def _users(value: object, host: str) -> list[str]:
    items = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or len(items) > _MAX_USERS:
        raise InputError(f'slurm_ssh_users of {host} must be a list of at most {_MAX_USERS} users and "%groups".')
    for item in items:
        if not isinstance(item, str) or not re.fullmatch(r"%?\w([\w.@$ -]{0,99}[\w$])?", item):
            raise InputError(f'slurm_ssh_users of {host} has {item!r}. Give the name of a user, or "%" and a group.')
    return list(dict.fromkeys(map(str, items)))
