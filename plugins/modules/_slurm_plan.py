#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_plan
short_description: Compute a cluster's configuration (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
options: {}
"""

RETURN = r"""
folder: {description: Where the plan is kept for the steps., returned: success, type: str}
prepares_hosts: {description: Whether some host lacks what Slurm needs., returned: success, type: bool}
scope: {description: The hosts and phases that the run needs., returned: success, type: dict}
"""

from typing import Dict

ARGUMENT_SPEC: Dict[str, object] = {}
