#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_step
short_description: Read a host's variables and run one upgrade step on the host (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade). Not part of the public interface.
options:
  action: {description: The action to run on the host., type: str, required: true}
"""

RETURN = r"""
msg: {description: The error message; empty on success., returned: always, type: str}
"""

ARGUMENT_SPEC = {"action": {"type": "str", "required": True}}
