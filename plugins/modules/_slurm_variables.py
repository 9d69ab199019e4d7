#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_variables
short_description: Look for mistyped variables on the play's hosts (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the collection's roles. Not part of the public interface.
options:
  roles:
    description: The roles whose variables matter here. A typo of any other variable is only a warning.
    type: list
    elements: str
    required: true
"""

RETURN = r"""
msg: {description: Each typo and the variable that was meant., returned: failure, type: str}
"""

ARGUMENT_SPEC = {"roles": {"type": "list", "elements": "str", "required": True}}
