#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_next
short_description: Note an upgrade's last step, and decide the next (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade), and no part of the public interface.
options:
  phase: {description: The play that asks; or V(begin) or V(outcome)., type: str, required: true}
  taken: {description: The step that has just been taken., type: dict, default: {}}
  answer: {description: Its outcome if it was the backup., type: dict, default: {}}
"""

RETURN = r"""
step: {description: The next step and its hosts; empty if the play has none., returned: for a play, type: dict}
tasks: {description: The role's file that takes it., returned: with a step, type: str}
summary: {description: What the run has found and done., returned: for V(outcome), type: list}
failure: {description: Why it has failed; or empty., returned: for V(outcome), type: str}
"""

ARGUMENT_SPEC = {
    "phase": {"type": "str", "required": True},
    "taken": {"type": "dict", "default": {}},
    "answer": {"type": "dict", "default": {}},
}
