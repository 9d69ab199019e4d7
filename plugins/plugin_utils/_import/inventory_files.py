"""The hosts, the accounts, and the variables for slurm.conf, gres.conf, cgroup.conf and slurmdbd.conf."""

import os
from collections.abc import Mapping

from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.keys import spelt
from .._hostvars import plain
from .._planning.hosts import is_address
from .._planning.slurmdbd import DEFAULTS as SLURMDBD_DEFAULTS
from .hosts import Hosts, controllers, group_of, machines
from .own_files import differing_cgroups, merged_gres
from .schema import SlurmVariables
from .site import Site
from .text import Reference, as_file, with_numbers

_DEFAULT_CONFIG_DIR = "/etc/slurm"


def inventory_files(site: Site, accounts: Mapping[str, object]) -> tuple[dict[str, str], list[str]]:
    """The texts by path in the inventory's folder, and notes. `accounts` holds variables of the role accounting."""
    info, config_dir = site.info, site.config_dir
    variables: SlurmVariables = plain(info["variables"])
    notes: list[str] = []
    if config_dir != _DEFAULT_CONFIG_DIR:
        variables["slurm_config_dir"] = plain(config_dir)
    if included := [path for path in info["files"][1:] if path != os.path.join(config_dir, "gres.conf")]:
        notes.append(
            f"The variables now hold what is in {', '.join(included[:10])}{', ...' if included[10:] else ''}. If a "
            "program rewrites such a file, take its part out of them and list it under Include in slurm_config."
        )
    hosts = {} if "slurm_compute" in site.groups else _hosts(variables, site)
    config = variables["slurm_config"]
    if "," in "".join(config.get("SlurmctldHost") or config.get("ControlMachine", "")):
        notes.append(
            "Several hosts take turns as the controller, and site.yml would start slurmctld on each that is in "
            "slurm_controller. Keep only the active one there, and put the others in slurm_login."
        )
    _add_nodes_files(variables, site, notes)
    _add_configless(variables, site, notes)
    _add_slurmdbd(variables, site, notes)
    for key in plain(info["withheld"]):
        variables["slurm_config"][key] = reference = Reference(f"vault_slurm_{key.lower()}")
        notes.append(f"{key} holds a password, which was not copied. Define {reference} in Ansible Vault.")
    contents: dict[str, Mapping[str, object]] = {
        "hosts.yml": hosts,
        "group_vars/all/slurm.yml": {name: with_numbers(value, name) for name, value in variables.items()},
        "group_vars/all/slurm_accounts.yml": plain(accounts),
    }
    return {name: as_file(data) for name, data in contents.items() if data}, notes


def _hosts(variables: SlurmVariables, site: Site) -> dict[str, object]:
    known = plain({site.slurm_name(host): host for host in site.groups["all"]})
    heads: Hosts = dict.fromkeys(plain(list(site.groups.get("slurm_controller") or site.groups["all"])))
    # One at a time, since the order says which is the primary.
    listed = {}
    for name, place in controllers(variables["slurm_config"]).items():
        listed.update(group_of({name: place}, known))
    # Under another name, such as an SSH alias, a controller that the inventory has would be listed twice.
    heads = listed if heads.keys() <= listed.keys() else {**heads, **dict(list(listed.items())[len(heads) :])}
    # site.yml takes no address as a name.
    for head, name in zip(list(heads), controllers(variables["slurm_config"]), strict=False):
        if is_address(head) and head not in site.node_names:
            heads[head] = {"slurm_node_name": name}
    nodes = group_of(machines(variables["slurm_nodes"]), known)
    return {"slurm_controller": {"hosts": heads}, "slurm_compute": {"hosts": nodes}}


def _add_nodes_files(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    nodes = [name for entry in variables["slurm_nodes"] for name in expand(entry["name"])]
    found = {site.slurm_name(host): site.own[host] for host in site.groups.get("slurm_compute", ())}
    if unknown := found.keys() - set(nodes):
        notes.append(
            f"slurm.conf has no node {fold(unknown)}, so site.yml would add it. "
            "Take it out of slurm_compute, or set its slurm_node_name."
        )
    read = {node: found[node] for node in nodes if "gres" in found.get(node, {})}
    if unread := machines(variables["slurm_nodes"]).keys() - read.keys():
        notes.append(
            f"The files of {fold(unread)} were not read. site.yml will give them the controller's gres.conf and "
            "cgroup.conf, and the other files of the nodes that were. Import again with them in slurm_compute and "
            "reachable."
        )
    gres = {node: files["gres"] for node, files in read.items() if files["gres"] is not None}
    # A node that needs no gres.conf and has none must not get the controller's lines for devices that it lacks.
    plain_nodes = (
        name for entry in variables["slurm_nodes"] if not entry.get("Gres") for name in expand(entry["name"])
    )
    gres.update({node: [] for node in plain_nodes if node in read and node not in gres and read[node]["configured"]})
    cgroup = {node: files["cgroup"] for node, files in read.items() if files["cgroup"] is not None}
    variables["slurm_gres_config"] = merged_gres(variables["slurm_gres_config"], nodes, gres)
    if "slurm_cgroup_config" in variables and (others := differing_cgroups(variables["slurm_cgroup_config"], cgroup)):
        del variables["slurm_cgroup_config"]
        notes.append(
            f"The cgroup.conf of {fold(others)} is not the controller's, so none was imported, and site.yml leaves "
            "each as it is. Set slurm_cgroup_config to give every host the same."
        )


def _add_configless(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    if site.is_configless:
        variables["slurm_configless"] = True
        notes.append(
            "The nodes are configless, and stay so. site.yml names the controller with --conf-server in "
            "SLURMD_OPTIONS, and restarts a slurmd that finds it in another way. Jobs keep running."
        )
    elif site.sends_files and site.unconfigured:
        notes.append(
            f"{fold(site.unconfigured)} has no slurm.conf, and site.yml will give it one, with the files that the "
            "controller sends. Set slurm_configless to true if every node is to fetch its files."
        )


def _add_slurmdbd(variables: SlurmVariables, site: Site, notes: list[str]) -> None:
    """Without the password: site.yml keeps the one in use."""
    for host in list(site.groups.get("slurm_database", ()))[:1]:
        found = site.own[host].get("slurmdbd")
        if found:
            unset = {spelt(key): None for key in SLURMDBD_DEFAULTS if spelt(key) not in found}
            variables["slurmdbd_config"] = {**found, **unset}
        else:
            notes.append(f"The slurmdbd.conf of {host} was not imported, so site.yml leaves it as it is.")
