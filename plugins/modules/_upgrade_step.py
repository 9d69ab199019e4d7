#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_step
short_description: Have a host take a step of an upgrade (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade), and no part of the public interface.
options:
  action: {description: What the host is to do., type: str, required: true}
"""

RETURN = r"""
msg: {description: Why it failed; or empty., returned: always, type: str}
"""

ARGUMENT_SPEC = {"action": {"type": "str", "required": True}}
