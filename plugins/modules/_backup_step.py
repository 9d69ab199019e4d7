#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _backup_step
short_description: Back up or restore a host (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Runs the steps of the roles C(hpcops.cluster.backup) and C(hpcops.cluster.restore) on a target.
extends_documentation_fragment:
  - hpcops.cluster.step
"""

from ..module_utils._slurm.operations.step import ARGUMENT_SPEC as ARGUMENT_SPEC
from ..module_utils._slurm.operations.step import run_step


def steps_to_send() -> object:
    """Never called. Ansible sends the code that a module imports, and a run imports only the step that it needs."""
    from ..module_utils._slurm.backup import abandoning, found, job_records, node, replacing, storing, taking
    from ..module_utils._slurm.operations import steps

    return steps, abandoning, found, job_records, node, replacing, storing, taking


if __name__ == "__main__":
    run_step()
