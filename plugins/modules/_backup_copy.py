#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _backup_copy
short_description: Transfer one file of a backup between a host and the control node (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the roles C(hpcops.cluster.backup) and C(hpcops.cluster.restore). Not part of the public interface.
options:
  direction: {description: V(fetch) copies to the control node., type: str, required: true, choices: [fetch, put]}
  remote: {description: The path on the host., type: str, required: true}
  local: {description: The path on the control node., type: str, required: true}
"""

RETURN = r"""
size: {description: The file's size in bytes., returned: success, type: int}
"""

ARGUMENT_SPEC = {
    "direction": {"type": "str", "required": True, "choices": ["fetch", "put"]},
    "remote": {"type": "str", "required": True},
    "local": {"type": "str", "required": True},
}
