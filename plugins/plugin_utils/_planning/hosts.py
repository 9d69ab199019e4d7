"""The inventory's Slurm hosts and their surveys. Reading a host's variables is slow, so it happens once."""

import ipaddress
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hardware import NodeRecord, node_record
from ...module_utils._hostlist import expand
from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ...module_utils._slurm.host.observed import Installation, RetiredNode, Survey
from ...module_utils._slurm.host.options import HostOptions
from .._cluster_layout import RETIRED
from .groups import without_retired
from .values import name_of, text_of

GROUPS = tuple(dict.fromkeys(ROLE_GROUPS.values()))
# The variable that the role hardware registers, for a playbook that runs it before the role slurm.
FOUND_HARDWARE = "__hardware_found"
REPORTING_GROUPS = ("cray_admin", "moab_server")

_NONE: Mapping[str, Any] = {}

HostVars = Mapping[str, Mapping[str, Any]]


class Surveyed(NamedTuple):
    options: HostOptions
    found: Survey


class Host(NamedTuple):
    inventory_name: str
    name: str
    address: str | None  # None where Slurm is to resolve the name
    declared: NodeRecord | None
    discovered: NodeRecord | None
    undiscovered: str  # why discovery failed, if it was tried
    survey: Surveyed | None  # None for a host that is off or left out
    switch: object = None  # slurm_switch and slurm_block, as they were written
    block: object = None
    restricts_ssh: object = None  # slurm_restrict_ssh

    @property
    def installation(self) -> Installation | None:
        return self.survey.found.installation if self.survey else None


class Reported(NamedTuple):
    """What a Cray or Moab host reported about nodes that are not in the inventory."""

    nodes: list[NodeRecord] | None  # None if the host is not a source of Slurm nodes
    partitions: list[dict[str, object]]
    profile: str


class Hosts(NamedTuple):
    by_name: dict[str, Host]  # by inventory name
    groups: Mapping[str, Sequence[str]]
    reported: dict[str, Reported | None]  # by group; None if this run excludes the group's host
    # By inventory name. In `by_name`, a retired host has a survey only while it has jobs.
    retired: Mapping[str, Host] = {}
    staying: Mapping[str, RetiredNode] = {}  # the retired hosts that are still nodes
    gone_nodes: frozenset[str] = frozenset()  # the node names of the other retired hosts, unless reused
    retired_controllers: Sequence[str] = ()  # the retired hosts in slurm_controller

    @property
    def primary(self) -> str:
        return self.groups["slurm_controller"][0]

    def was_reached(self, host: Host) -> bool:
        return self.retired.get(host.inventory_name, host).survey is not None

    def of(self, group: str) -> list[Host]:
        return [self.by_name[name] for name in self.groups.get(group, ())]


def read_hosts(
    hostvars: HostVars,
    groups: Mapping[str, Sequence[str]],
    surveys: Mapping[str, Surveyed] = _NONE,
    reports: Mapping[str, Mapping[str, Any]] = _NONE,
    staying: Mapping[str, RetiredNode] = _NONE,
) -> Hosts:
    """`reports` has, by group, what a Cray's or Moab's host has reported in this run."""
    # Ansible's own lists check each item for templates whenever it is read.
    all_members = {str(group): [str(name) for name in names] for group, names in groups.items()}
    members, records = without_retired(all_members, staying), _Records()
    retired = {name: _host(name, hostvars[name], records, surveys.get(name)) for name in all_members.get(RETIRED, ())}
    names = dict.fromkeys(name for group in GROUPS for name in members.get(group, ()) if name not in retired)
    hosts = Hosts(
        {name: _host(name, hostvars[name], records, surveys.get(name)) for name in names}
        | {name: _as_retired(host) for name, host in retired.items()},
        members,
        {
            group: _reported(group, hostvars[members[group][0]], reports)
            for group in REPORTING_GROUPS
            if members.get(group)
        },
        retired,
        staying,
    )
    owners: dict[str, str] = {}
    for host in hosts.of("slurm_compute"):
        if owners.setdefault(host.name, host.inventory_name) != host.inventory_name:
            raise InputError(
                f"The node {host.name} is in slurm_compute twice, as {owners[host.name]} and {host.inventory_name}. "
                "Remove one, or give it another slurm_node_name."
            )
    return hosts._replace(
        gone_nodes=frozenset(host.name for host in retired.values() if host.name not in owners),
        retired_controllers=[name for name in all_members.get("slurm_controller", ()) if name in retired],
    )


def _as_retired(host: Host) -> Host:
    """Drop the discovered hardware, so that a retired host keeps its last known hardware."""
    survey = None if host.survey and host.survey.options.has_left else host.survey
    return host._replace(discovered=None, undiscovered="", survey=survey)


class _Records:
    """Checks each kind of hardware once, since thousands of hosts share it."""

    def __init__(self) -> None:
        self._checked: dict[str, NodeRecord] = {}

    def of(self, name: str, data: object, source: str) -> NodeRecord | None:
        if not data:
            return None
        kind = repr(data)
        if kind not in self._checked:
            self._checked[kind] = node_record(name, data, source)
        return NodeRecord(name, *self._checked[kind][1:])


def _host(inventory_name: str, variables: Mapping[str, Any], records: _Records, survey: Surveyed | None) -> Host:
    def get(name: str) -> Any:
        # `.get` would also hide a variable that is set but refers to an undefined one.
        return variables[name] if name in variables else None  # noqa: SIM401

    name, address = get("slurm_node_name"), get("slurm_node_addr")
    if is_address(inventory_name):
        if not name:
            raise InputError(
                f"The host {inventory_name} is an IP address, and Slurm needs a name. Set slurm_node_name."
            )
        address = address or inventory_name
    name = name_of(name or inventory_name.split(".")[0], f"The Slurm name of {inventory_name}")
    if address:
        address = text_of("nodeaddr", address, f"slurm_node_addr of {inventory_name}")
        if set(address) & set(',[]() \t#\\"'):
            raise InputError(f"slurm_node_addr of {inventory_name} is {address!r}. Give one address or host name.")
    declared = records.of(name, get("slurm_hardware"), f"slurm_hardware of {inventory_name}")
    found = get(FOUND_HARDWARE) or (survey.found._asdict() if survey else {})
    discovered = found.get("hardware")
    return Host(
        inventory_name,
        name,
        address or None,
        declared,
        records.of(name, discovered, f"The discovered hardware of {inventory_name}"),
        "" if discovered else str(found.get("undiscovered") or found.get("msg", "")),
        survey,
        get("slurm_switch"),
        get("slurm_block"),
        get("slurm_restrict_ssh"),
    )


def _reported(group: str, variables: Mapping[str, Any], reports: Mapping[str, Mapping[str, Any]]) -> Reported | None:
    report = {**variables.get(FOUND_HARDWARE, {}).get("reports", {}), **reports}.get(group)
    if not report:
        return None if report is None else Reported(None, [], "")
    kinds = [node_record(str(data.get("name")), data, group) for data in report["nodes"]]
    return Reported(
        [kind._replace(name=name_of(name, group)) for kind in kinds for name in expand(kind.name)],
        [dict(partition) for partition in report.get("partitions") or ()],
        str(report.get("profile") or ""),
    )


def is_address(name: str) -> bool:
    try:
        return name[0] in "0123456789abcdef:" and bool(ipaddress.ip_address(name))
    except ValueError:
        return False
