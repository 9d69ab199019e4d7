#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _lock_step
short_description: Check for other runs, and take or release the cluster's lock (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Runs the engine's own steps for an operation that has no internal module of its own.
extends_documentation_fragment:
  - hpcops.cluster.step
"""

from ..module_utils._slurm.operations.step import ARGUMENT_SPEC as ARGUMENT_SPEC
from ..module_utils._slurm.operations.step import run_step


def steps_to_send() -> object:
    """Never called. Ansible sends the code that a module imports, and a run imports only the step that it needs."""
    from ..module_utils._slurm.operations import steps

    return steps


if __name__ == "__main__":
    run_step()
