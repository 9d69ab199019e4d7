"""Finds the nodes' hardware: by discovery on a node, or from the host of a Cray or of Moab."""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils._errors import CommandError, RefusedError
from ...module_utils._hostlist import fold
from .._engine.host import Host, StepError, command_options
from .._inventory import Inventory
from .._planning.hosts import REPORTING_GROUPS
from .._planning.values import flag


def read_hardware(host: Host) -> dict[str, object]:
    """The role `hardware` registers this. A node that is broken keeps its last known hardware."""
    found: dict[str, object] = {"reports": read_reports(host)}
    if host.name in host.inventory.groups.get("slurm_compute", ()) and not host.variables.get("slurm_hardware"):
        try:
            facts = host.module("hardware_facts", **command_options(host.variables))["ansible_facts"]
            found["hardware"] = facts["node_hardware"]
        except StepError as error:
            found["undiscovered"] = str(error)
    return found


def reporting_hosts(inventory: Inventory) -> dict[str, str]:
    """The host that is asked for each group."""
    return {group: str(inventory.groups[group][0]) for group in REPORTING_GROUPS if inventory.groups.get(group)}


def read_reports(host: Host) -> dict[str, Mapping[str, Any]]:
    """By group, the nodes that this host knows. A report is empty if the host is no source of Slurm's nodes."""
    readers = {"cray_admin": _read_cray, "moab_server": _read_moab}
    try:
        return {
            group: readers[group](host) for group, name in reporting_hosts(host.inventory).items() if name == host.name
        }
    except AnsibleConnectionFailure as error:
        raise CommandError(f"{host.name} lists the cluster's nodes, and cannot be reached. {error}") from error


def _read_cray(host: Host) -> Mapping[str, Any]:
    names = ("partition", "xthwinv_src", "xtcli_src", "hsm_hardware_src", "hsm_components_src")
    options = {name: host.variables.get(f"cray_{name}") or None for name in names}
    found = host.module("cray_inventory", fold=True, **options, **command_options(host.variables, "cray"))
    left_out = _left_out("The Cray's", found)
    if not found["nodes"]:
        raise RefusedError(f"{host.name} lists no usable compute node, so nothing was changed. {left_out}")
    return {"nodes": found["nodes"], "profile": "cray_xc" if found["system"] == "xc" else ""}


def _read_moab(host: Host) -> Mapping[str, Any]:
    groups, variables = host.inventory.groups, host.variables
    # A site that has Slurm nodes of its own lists its Moab server for the report alone.
    is_only_source = bool(groups.get("slurm_controller")) and not (
        groups.get("slurm_compute")
        or groups.get("cray_admin")
        or host.inventory.hostvars[host.inventory.layout.primary].get("slurm_nodes")
    )
    if not flag(variables, "moab_import_nodes", is_only_source):
        return {}
    options = {name: variables.get(f"moab_{name}") or None for name in ("nodes_src", "reservations_src")}
    options.update(command_options(variables, "moab"), retries=variables.get("moab_retries"))
    found = host.module("moab_idlenodes", fold=True, **options)
    _left_out("Moab's", found)
    return {"nodes": found["hardware"], "partitions": found["partitions"]}


def _left_out(whose: str, found: Mapping[str, Any]) -> str:
    """Print and return a sentence on the nodes that the module has left out."""
    if not found["left_out"]:
        return ""
    reasons = "; ".join(dict.fromkeys(node["reason"] for node in found["left_out"]))
    sentence = f"{whose} nodes {fold(node['name'] for node in found['left_out'])} are left out: {reasons}."
    Display().display(sentence)
    return sentence
