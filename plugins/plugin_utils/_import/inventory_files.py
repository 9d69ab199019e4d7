"""Generates the hosts, the accounts, and the variables for slurm.conf, gres.conf, cgroup.conf and slurmdbd.conf."""

import os
from collections.abc import Mapping

from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.keys import spelt
from .._hostvars import plain
from .._planning.hosts import is_address
from .._planning.slurmdbd import DEFAULTS as SLURMDBD_DEFAULTS
from .hosts import Hosts, controllers, inventory_hosts, machines
from .own_files import differing_cgroups, merged_gres
from .schema import SlurmVariables
from .site import Site
from .text import Reference, to_yaml, unquote_numbers

_DEFAULT_CONFIG_DIR = "/etc/slurm"


def inventory_files(site: Site, accounts: Mapping[str, object]) -> tuple[dict[str, str], list[str]]:
    """Return the file contents by relative path, and notes. `accounts` holds the accounting role's variables."""
    info, config_dir = site.info, site.config_dir
    variables: SlurmVariables = plain(info["variables"])
    notes: list[str] = []
    if config_dir != _DEFAULT_CONFIG_DIR:
        variables["slurm_config_dir"] = plain(config_dir)
    if included := [path for path in info["files"][1:] if path != os.path.join(config_dir, "gres.conf")]:
        notes.append(
            f"The variables now hold the content of {', '.join(included[:10])}{', ...' if included[10:] else ''}. If a "
            "program rewrites such a file, remove the file's settings from the variables and list the file under "
            "Include in slurm_config."
        )
    hosts = {} if "slurm_compute" in site.groups else _hosts(variables, site)
    config = variables["slurm_config"]
    if "," in "".join(config.get("SlurmctldHost") or config.get("ControlMachine", "")):
        notes.append(
            "Several hosts take turns as the controller, but site.yml would start slurmctld on every host in "
            "slurm_controller. Keep only the active host in that group, and put the others in slurm_login."
        )
    _add_gres_and_cgroup(variables, site, notes)
    _add_configless(variables, site, notes)
    _add_slurmdbd(variables, site, notes)
    for key in plain(info["withheld"]):
        variables["slurm_config"][key] = reference = Reference(f"vault_slurm_{key.lower()}")
        notes.append(f"{key} holds a password, which was not copied. Define {reference} in Ansible Vault.")
    contents: dict[str, Mapping[str, object]] = {
        "hosts.yml": hosts,
        "group_vars/all/slurm.yml": {name: unquote_numbers(value, name) for name, value in variables.items()},
        "group_vars/all/slurm_accounts.yml": plain(accounts),
    }
    return {name: to_yaml(data) for name, data in contents.items() if data}, notes


def _hosts(variables: SlurmVariables, site: Site) -> dict[str, object]:
    known = plain({site.slurm_name(host): host for host in site.groups["all"]})
    controller_hosts: Hosts = dict.fromkeys(plain(list(site.groups.get("slurm_controller") or site.groups["all"])))
    # Add the controllers one at a time, because the order defines the primary.
    listed = {}
    for name, address in controllers(variables["slurm_config"]).items():
        listed.update(inventory_hosts({name: address}, known))
    # The inventory may have a controller under another name, such as an SSH alias. Do not list that host twice.
    controller_hosts = (
        listed
        if controller_hosts.keys() <= listed.keys()
        else {**controller_hosts, **dict(list(listed.items())[len(controller_hosts) :])}
    )
    # site.yml does not accept an IP address as a Slurm name.
    for host, name in zip(list(controller_hosts), controllers(variables["slurm_config"]), strict=False):
        if is_address(host) and host not in site.node_names:
            controller_hosts[host] = {"slurm_node_name": name}
            known[name] = host
    nodes = inventory_hosts(machines(variables["slurm_nodes"]), known)
    return {"slurm_controller": {"hosts": controller_hosts}, "slurm_compute": {"hosts": nodes}}


def _add_gres_and_cgroup(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    nodes = [name for entry in variables["slurm_nodes"] for name in expand(entry["name"])]
    found = {site.slurm_name(host): site.own[host] for host in site.groups.get("slurm_compute", ())}
    if unknown := found.keys() - set(nodes):
        notes.append(
            f"slurm.conf has no node {fold(unknown)}, so site.yml would add it. "
            "Remove the host from slurm_compute, or set its slurm_node_name."
        )
    read = {node: found[node] for node in nodes if "gres" in found.get(node, {})}
    if unread := machines(variables["slurm_nodes"]).keys() - read.keys():
        notes.append(
            f"The files of {fold(unread)} were not read. site.yml will give these nodes the controller's gres.conf and "
            "cgroup.conf, and the other files of the nodes that were read. Put these nodes in slurm_compute, make them "
            "reachable, and import again."
        )
    gres = {node: files["gres"] for node, files in read.items() if files["gres"] is not None}
    # A node that needs no gres.conf and has none must not get the controller's lines for devices that it lacks.
    nodes_without_gres = (
        name for entry in variables["slurm_nodes"] if not entry.get("Gres") for name in expand(entry["name"])
    )
    gres.update(
        {node: [] for node in nodes_without_gres if node in read and node not in gres and read[node]["configured"]}
    )
    cgroup = {node: files["cgroup"] for node, files in read.items() if files["cgroup"] is not None}
    variables["slurm_gres_config"] = merged_gres(variables["slurm_gres_config"], nodes, gres)
    if "slurm_cgroup_config" in variables and (others := differing_cgroups(variables["slurm_cgroup_config"], cgroup)):
        del variables["slurm_cgroup_config"]
        notes.append(
            f"The cgroup.conf of {fold(others)} is not the controller's, so no cgroup.conf was imported. site.yml "
            "leaves each host's file unchanged. Set slurm_cgroup_config to give every host the same file."
        )


def _add_configless(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    if site.is_configless:
        variables["slurm_configless"] = True
        notes.append(
            "The nodes are configless, and stay configless. site.yml sets --conf-server in SLURMD_OPTIONS, and "
            "restarts any slurmd that finds the controller in another way. Jobs keep running."
        )
    elif site.sends_files and site.unconfigured:
        notes.append(
            f"{fold(site.unconfigured)} has no slurm.conf, and site.yml will give it one, with the files that the "
            "controller sends. Set slurm_configless to true if every node is to fetch its files."
        )


def _add_slurmdbd(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    """The password is not imported, because site.yml keeps the existing password."""
    for host in list(site.groups.get("slurm_database", ()))[:1]:
        found = site.own[host].get("slurmdbd")
        if found:
            unset = {spelt(key): None for key in SLURMDBD_DEFAULTS if spelt(key) not in found}
            variables["slurmdbd_config"] = {**found, **unset}
        else:
            notes.append(f"The slurmdbd.conf of {host} was not imported, so site.yml leaves the file unchanged.")
