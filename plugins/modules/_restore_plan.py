#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _restore_plan
short_description: Decide the next stage of a restore (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.restore). Not part of the public interface.
options:
  stage:
    description: The stage to run. Each stage reads the results that earlier tasks registered.
    type: str
    required: true
    choices: [find, hosts, check, moves, recheck, controllers, summary]
"""

RETURN = r"""
requests: {description: The requests for the stage's tasks., returned: success, type: list}
"""

ARGUMENT_SPEC = {
    "stage": {
        "type": "str",
        "required": True,
        "choices": ["find", "hosts", "check", "moves", "recheck", "controllers", "summary"],
    }
}
