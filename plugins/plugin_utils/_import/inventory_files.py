"""The files that import.yml writes, from what it has read on the cluster."""

import os
from collections.abc import Mapping, Sequence

from ...module_utils._errors import RefusedError
from ...module_utils._files import read_bytes
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.keys import spelt
from .._hostvars import plain
from .._planning.hosts import is_address
from .._planning.slurmdbd import DEFAULTS as SLURMDBD_DEFAULTS
from .hosts import Hosts, controllers, group_of, machines
from .own_files import differing_cgroups, merged_gres
from .schema import ConfigInfo, OwnFiles, SlurmVariables
from .text import Reference, as_file, is_unedited, with_numbers

_DEFAULT_CONFIG_DIR = "/etc/slurm"
_MAX_MIB = 256

HostVars = Mapping[str, Mapping[str, object]]
Groups = Mapping[str, Sequence[str]]


def inventory_files(
    info: ConfigInfo,
    hostvars: HostVars,
    groups: Groups,
    folder: str,
    overwrite: bool,
    accounts: Mapping[str, object],
) -> dict[str, object]:
    """`accounts` holds variables of the role accounting."""
    variables: SlurmVariables = plain(info["variables"])
    notes: list[str] = []
    config_dir = os.path.dirname(info["files"][0])
    if config_dir != _DEFAULT_CONFIG_DIR:
        variables["slurm_config_dir"] = plain(config_dir)
    if included := [path for path in info["files"][1:] if path != os.path.join(config_dir, "gres.conf")]:
        notes.append(
            f"The variables now hold what is in {', '.join(included[:10])}{', ...' if included[10:] else ''}. If a "
            "program rewrites such a file, take its part out of them and list it under Include in slurm_config."
        )
    hosts = {} if "slurm_compute" in groups else _hosts(variables, hostvars, groups)
    config = variables["slurm_config"]
    if "," in "".join(config.get("SlurmctldHost") or config.get("ControlMachine", "")):
        notes.append(
            "Several hosts take turns as the controller, and site.yml would start slurmctld on each that is in "
            "slurm_controller. Keep only the active one there, and put the others in slurm_login."
        )
    _add_nodes_files(variables, hostvars, groups, notes)
    _add_slurmdbd(variables, hostvars, groups, notes)
    for key in plain(info["withheld"]):
        variables["slurm_config"][key] = reference = Reference(f"vault_slurm_{key.lower()}")
        notes.append(f"{key} holds a password, which was not copied. Define {reference} in Ansible Vault.")
    contents: dict[str, Mapping[str, object]] = {
        "hosts.yml": hosts,
        "group_vars/all/slurm.yml": {name: with_numbers(value, name) for name, value in variables.items()},
        "group_vars/all/slurm_accounts.yml": plain(accounts),
    }
    _check_folder(folder)
    files = [_file(os.path.join(folder, name), as_file(data), overwrite) for name, data in contents.items() if data]
    return {"files": files, "notes": notes}


def _slurm_name(host: str, hostvars: HostVars) -> str:
    return str(hostvars[host].get("slurm_node_name") or host.split(".")[0])


def _own_files(variables: Mapping[str, object]) -> OwnFiles:
    result = variables.get("__import_own_files")
    given = result if isinstance(result, Mapping) else {}
    files: OwnFiles = plain({name: given[name] for name in OwnFiles.__annotations__ if name in given})
    return files


def _hosts(variables: SlurmVariables, hostvars: HostVars, groups: Groups) -> dict[str, object]:
    known = plain({_slurm_name(host, hostvars): host for host in groups["all"]})
    heads: Hosts = dict.fromkeys(plain(list(groups.get("slurm_controller") or groups["all"])))
    # One at a time, since the order says which is the primary.
    listed = {}
    for name, place in controllers(variables["slurm_config"]).items():
        listed.update(group_of({name: place}, known))
    # Under another name, such as an SSH alias, a controller that the inventory has would be listed twice.
    heads = listed if heads.keys() <= listed.keys() else {**heads, **dict(list(listed.items())[len(heads) :])}
    # site.yml takes no address as a name.
    for head, name in zip(list(heads), controllers(variables["slurm_config"]), strict=False):
        if is_address(head) and "slurm_node_name" not in hostvars.get(head, ()):
            heads[head] = {"slurm_node_name": name}
    nodes = group_of(machines(variables["slurm_nodes"]), known)
    return {"slurm_controller": {"hosts": heads}, "slurm_compute": {"hosts": nodes}}


def _add_nodes_files(variables: SlurmVariables, hostvars: HostVars, groups: Groups, notes: list[str]) -> None:
    nodes = [name for entry in variables["slurm_nodes"] for name in expand(entry["name"])]
    found = {_slurm_name(host, hostvars): _own_files(hostvars[host]) for host in groups.get("slurm_compute", ())}
    if unknown := found.keys() - set(nodes):
        notes.append(
            f"slurm.conf has no node {fold(unknown)}, so site.yml would add it. "
            "Take it out of slurm_compute, or set its slurm_node_name."
        )
    read = {node: found[node] for node in nodes if "gres" in found.get(node, {})}
    if unread := machines(variables["slurm_nodes"]).keys() - read.keys():
        notes.append(
            f"The gres.conf and cgroup.conf of {fold(unread)} were not read, and site.yml will give them the "
            "controller's. If theirs may differ, import again with them in slurm_compute and reachable."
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


def _add_slurmdbd(variables: SlurmVariables, hostvars: HostVars, groups: Groups, notes: list[str]) -> None:
    """Without the password: site.yml keeps the one in use."""
    for host in list(groups.get("slurm_database", ()))[:1]:
        found = _own_files(hostvars[host]).get("slurmdbd")
        if found:
            unset = {spelt(key): None for key in SLURMDBD_DEFAULTS if spelt(key) not in found}
            variables["slurmdbd_config"] = {**found, **unset}
        else:
            notes.append(f"The slurmdbd.conf of {host} was not imported, so site.yml leaves it as it is.")


def _check_folder(folder: str) -> None:
    for ending in ("", ".yml", ".yaml", ".json"):
        path = os.path.join(folder, f"group_vars/all{ending}")
        if os.path.isfile(path):
            raise RefusedError(
                f"Ansible would stop reading {path} once the folder group_vars/all exists. "
                "Move the file into that folder, or choose another import_dir."
            )


def _file(path: str, content: str, overwrite: bool) -> dict[str, object]:
    old = read_bytes(path, _MAX_MIB).decode("utf-8", "replace") if os.path.exists(path) else content
    edited = not is_unedited(old)
    if edited and not overwrite:
        raise RefusedError(
            f"{path} has content that no import wrote, so nothing was written. "
            "Choose another import_dir, or set import_overwrite=true to replace it and keep a copy."
        )
    return {"path": path, "content": content, "backup": edited}
