# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
name: slurm
short_description: Hosts from Slurm's nodes
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Creates a host for each node, with one C(scontrol) command. The file name must end in C(slurm.yml) or C(slurm.yaml).
  - The groups are C(partition_NAME), C(state_NAME), C(feature_NAME) and C(gpu_TYPE), with C(_) for any character
    that a group's name cannot hold.
  - Each host has C(slurm_node_name), C(ansible_host) where NodeAddr differs from the name, and C(slurm_node) with
    C(name), C(address), C(state), C(base_state), C(flags), C(reason), C(partitions), C(features), C(cpus),
    C(cpus_allocated), C(memory_mb), C(gpus), C(gpus_allocated) and C(version).
  - Text from Slurm is never treated as a template.
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
  - hpcops.cluster.commands
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [hpcops.cluster.slurm]
  bin_dir:
    description: The folder that holds C(scontrol), if it is not on E(PATH). With O(host), a folder on that host.
    type: str
  host:
    description: Run C(scontrol) over SSH on this C(host) or C(user@host), for a control node outside the cluster.
    type: str
  ssh_command:
    description: The SSH client and its options, for O(host). It must log in without prompting.
    type: list
    elements: str
    default: [ssh]
"""

EXAMPLES = r"""
# slurm.yml, for `ansible -i slurm.yml state_drained -m ping`
plugin: hpcops.cluster.slurm
host: admin@login1
groups:
  big_memory: slurm_node.memory_mb > 1000000
keyed_groups:
  - key: slurm_node.version
    prefix: slurmd
compose:
  bmc_host: slurm_node.name ~ '-bmc'
"""

from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.release import __version__ as ansible_version

from ..module_utils._errors import ClusterError, CommandMissingError
from ..plugin_utils._slurm_hosts import STATE_GROUPS, NodeVariable, groups_of, read_hosts

if tuple(map(int, ansible_version.split(".")[:2])) < (2, 19):
    from ansible.utils.unsafe_proxy import wrap_var as never_templated
else:

    def never_templated(value: dict[str, object]) -> dict[str, object]:
        """From ansible-core 2.19, text is a template only if it is marked as one."""
        return value


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "hpcops.cluster.slurm"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("slurm.yml", "slurm.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        nodes = self._nodes(path, cache)
        for group in STATE_GROUPS:
            inventory.add_group(group)
        strict, compose, groups, keyed = map(self.get_option, ("strict", "compose", "groups", "keyed_groups"))
        for node in nodes:
            name = inventory.add_host(node["name"])
            for group in groups_of(node):
                inventory.add_child(inventory.add_group(group), name)
            variables: dict[str, object] = {"slurm_node": node, "slurm_node_name": name}
            # Keep an address from the site's own inventory, because Ansible is known to reach that one.
            if node["address"] != name and "ansible_host" not in inventory.get_host(name).vars:
                variables["ansible_host"] = node["address"]
            for key, value in never_templated(variables).items():
                inventory.set_variable(name, key, value)
            if compose:
                self._set_composite_vars(compose, inventory.get_host(name).get_vars(), name, strict)
            self._add_host_to_composed_groups(groups, {}, name, strict)
            self._add_host_to_keyed_groups(keyed, {}, name, strict)

    def _nodes(self, path: str, may_use_cache: bool) -> list[NodeVariable]:
        if not self.get_option("cache"):
            return self._read()
        options = [self.get_option(name) for name in ("bin_dir", "host", "ssh_command")]
        key = self.get_cache_key(path)
        cached = self.cache.get(key) if may_use_cache else None
        if cached is None or cached.get("options") != options:
            cached = self.cache[key] = {"options": options, "nodes": self._read()}
        nodes: list[NodeVariable] = cached["nodes"]
        return nodes

    def _read(self) -> list[NodeVariable]:
        try:
            return read_hosts(*map(self.get_option, ("bin_dir", "timeout", "host", "ssh_command")))
        except CommandMissingError as error:
            message = f"{error} To ask Slurm on another machine, set host."
        except ClusterError as error:
            message = str(error)
        raise AnsibleParserError(message)
