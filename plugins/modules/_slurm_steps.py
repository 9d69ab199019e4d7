#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_steps
short_description: Decide the steps of one phase of a change (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
options:
  phase: {description: A phase from C(_slurm_plan); V(end) only warns or fails., type: str, required: true}
"""

RETURN = r"""
names: {description: The steps in order., returned: success, type: list}
steps: {description: Each step's tasks and options by its name., returned: success, type: dict}
taken: {description: The tasks of every step so far., returned: success, type: list}
"""

ARGUMENT_SPEC = {"phase": {"type": "str", "required": True}}
