"""The role import's one step on the control node."""

DOCUMENTATION = r"""
name: _import_files
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Work out the inventory files for an existing cluster (internal)
description:
  - Used by the role C(hpcops.cluster.import), and no part of the public interface.
options:
  _input:
    description: The result of M(hpcops.cluster.slurm_config_info).
    type: dict
    required: true
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
  groups: {description: Ansible's variable of that name., type: dict, required: true}
  folder: {description: The inventory's folder., type: str, required: true}
  overwrite: {description: Whether an edited file may be replaced., type: bool, required: true}
  accounts: {description: Variables of the role C(accounting)., type: dict, required: true}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.import
"""

RETURN = r"""
_value:
  description: The files to write, and notes for the user.
  type: dict
"""

from collections.abc import Callable

from ..plugin_utils._filters import as_filter
from ..plugin_utils._import.inventory_files import inventory_files


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"_import_files": as_filter(inventory_files)}
