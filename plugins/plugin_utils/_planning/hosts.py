"""The inventory's Slurm hosts. Reading a host's variables is slow, so it happens once, here."""

import ipaddress
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hardware import NodeRecord, node_record
from .._hostvars import SharedValues
from .values import name_of, text_of

ROLES = ("slurm_controller", "slurm_database", "slurm_compute", "slurm_login")


class Host(NamedTuple):
    inventory_name: str
    name: str
    address: str | None  # None where Slurm is to resolve the name
    declared: NodeRecord | None
    discovered: NodeRecord | None
    undiscovered: str  # why discovery gave nothing, where it was tried
    survey: Mapping[str, Any]  # from the _slurm_host_info module, where it ran


class Hosts(NamedTuple):
    by_name: dict[str, Host]  # by inventory name
    groups: Mapping[str, Sequence[str]]

    def of(self, group: str) -> list[Host]:
        return [self.by_name[name] for name in self.groups.get(group, ())]


def read_hosts(hostvars: Mapping[str, Mapping[str, Any]], groups: Mapping[str, Sequence[str]]) -> Hosts:
    # Ansible's own lists check each item for templates whenever it is read.
    members = {str(group): [str(name) for name in names] for group, names in groups.items()}
    names = dict.fromkeys(name for role in ROLES for name in members.get(role, ()))
    records, shared = _Records(), SharedValues()
    hosts = Hosts({name: _host(name, hostvars[name], records, shared) for name in names}, members)
    owners: dict[str, str] = {}
    for host in hosts.of("slurm_compute"):
        if owners.setdefault(host.name, host.inventory_name) != host.inventory_name:
            raise InputError(
                f"The node {host.name} is in slurm_compute twice, as {owners[host.name]} and {host.inventory_name}. "
                "Remove one, or give it another slurm_node_name."
            )
    return hosts


class _Records:
    """Checks each kind of hardware once, since thousands of hosts share it."""

    def __init__(self) -> None:
        self._checked: dict[str, NodeRecord] = {}

    def of(self, name: str, data: Any, source: str) -> NodeRecord | None:
        if not data:
            return None
        kind = repr(data)
        if kind not in self._checked:
            self._checked[kind] = node_record(name, data, source)
        return NodeRecord(name, *self._checked[kind][1:])


def _host(inventory_name: str, variables: Mapping[str, Any], records: _Records, shared: SharedValues) -> Host:
    name, address = _get(variables, "slurm_node_name"), _get(variables, "slurm_node_addr")
    if _is_address(inventory_name):
        if not name:
            raise InputError(
                f"The host {inventory_name} is an IP address, and Slurm needs a name. Set slurm_node_name."
            )
        address = address or inventory_name
    name = name_of(name or inventory_name.split(".")[0], f"The Slurm name of {inventory_name}")
    if address:
        address = text_of("nodeaddr", address, f"slurm_node_addr of {inventory_name}")
        if set(address) & set(",[]()"):
            raise InputError(f"slurm_node_addr of {inventory_name} is {address!r}. Give one address or host name.")
    source = f"slurm_hardware of {inventory_name}"
    declared = shared.read(variables, "slurm_hardware", lambda data: records.of(name, data, source))
    found = _get(variables, "__hardware_found") or {}
    discovered = found.get("ansible_facts", {}).get("node_hardware")
    return Host(
        inventory_name,
        name,
        address or None,
        declared._replace(name=name) if declared else None,
        records.of(name, discovered, f"The discovered hardware of {inventory_name}"),
        "" if discovered else str(found.get("msg", "")),
        _get(variables, "__slurm_survey") or {},
    )


def _get(variables: Mapping[str, Any], name: str) -> Any:
    # `.get` would also hide a variable that is set but refers to an undefined one.
    return variables[name] if name in variables else None  # noqa: SIM401


def _is_address(name: str) -> bool:
    try:
        return name[0] in "0123456789abcdef:" and bool(ipaddress.ip_address(name))
    except ValueError:
        return False
