#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _step
short_description: Run one step on this host (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Used by the collection's roles. Not part of the public interface.
  - It is an action plugin, which reads the host's variables and runs the modules that the step needs.
options:
  file: {description: The file in which an operation has stored its next step., type: str}
  call: {description: The position of this host's call in O(file)., type: int}
  name:
    description: A step that a role runs by itself, in place of O(file).
    type: str
    choices: [early_accounts, hardware, maintenance, slurmdbd]
  options: {description: The options of the step O(name)., type: dict, default: {}}
"""

ARGUMENT_SPEC = {
    "file": {"type": "str"},
    "call": {"type": "int"},
    "name": {"type": "str", "choices": ["early_accounts", "hardware", "maintenance", "slurmdbd"]},
    "options": {"type": "dict", "default": {}},
}
