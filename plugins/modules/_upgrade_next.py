#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_next
short_description: Record the last upgrade step, and choose the next step (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade). Not part of the public interface.
options:
  phase: {description: The play that asks; or V(begin) or V(outcome)., type: str, required: true}
  taken: {description: The step that has just run., type: dict, default: {}}
  answer: {description: The step's result if the step was the backup., type: dict, default: {}}
"""

RETURN = r"""
step: {description: The next step and its hosts; empty if the play has none., returned: for a play, type: dict}
tasks: {description: The task file that runs the step., returned: with a step, type: str}
summary: {description: What the run has found and done., returned: for V(outcome), type: list}
failure: {description: The error message; empty on success., returned: for V(outcome), type: str}
"""

ARGUMENT_SPEC = {
    "phase": {"type": "str", "required": True},
    "taken": {"type": "dict", "default": {}},
    "answer": {"type": "dict", "default": {}},
}
