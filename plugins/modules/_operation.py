#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _operation
short_description: Advance an operation to its next step on other hosts (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.operation). Not part of the public interface.
  - It is an action plugin. Its task is delegated to the controller, whose steps the action runs itself.
options:
  run:
    description: The operation's C(name), C(options) and C(is_shared), and the C(controller) that keeps the lock.
    type: dict
    required: true
  after:
    description: The task that has just run. V(end) prints the summary.
    type: str
    choices: [start, in_parallel, in_turn, end]
    required: true
"""

ARGUMENT_SPEC = {
    "run": {"type": "dict", "required": True},
    "after": {"type": "str", "choices": ["start", "in_parallel", "in_turn", "end"], "required": True},
}
