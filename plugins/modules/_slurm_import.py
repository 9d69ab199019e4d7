#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_import
short_description: Write the inventory of an existing cluster (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.import). Not part of the public interface.
  - It is an action plugin, which reads what the role's earlier tasks have registered and writes on the control node.
options:
  step:
    description: Whether to say which files must be copied from the hosts, or to write the inventory with them.
    type: str
    choices: [choose, write]
    required: true
  folder:
    description: The inventory's folder.
    type: str
    required: true
  overwrite:
    description: Whether an edited file may be replaced.
    type: bool
    default: false
  accounts:
    description: Variables of the role C(accounting).
    type: dict
    default: {}
"""

RETURN = r"""
copies:
  description: Each C(host) to copy from, with its C(folder) and the checksums of its C(files).
  returned: for V(choose)
  type: list
  elements: dict
notes: {description: What the user should know., returned: for V(write), type: list, elements: str}
"""

ARGUMENT_SPEC = {
    "step": {"type": "str", "choices": ["choose", "write"], "required": True},
    "folder": {"type": "str", "required": True},
    "overwrite": {"type": "bool", "default": False},
    "accounts": {"type": "dict", "default": {}},
}
