#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_survey
short_description: Read a host's variables and survey it (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
options:
  operation:
    description: Check that this operation may run, and survey the primary controller, to which the task is delegated.
    type: str
"""

RETURN = r"""
host: {description: The host's inventory settings., returned: success, type: dict}
survey: {description: The survey's results., returned: success, type: dict}
"""

ARGUMENT_SPEC = {"operation": {"type": "str"}}
