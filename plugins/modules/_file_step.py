#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _file_step
short_description: Survey, write or remove a host's files (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Runs the steps of the role C(hpcops.cluster.slurm) that need little code. A small module starts much faster.
extends_documentation_fragment:
  - hpcops.cluster.step
"""

from ..module_utils._slurm.operations.step import ARGUMENT_SPEC as ARGUMENT_SPEC
from ..module_utils._slurm.operations.step import run_step


def steps_to_send() -> object:
    """Never called. Ansible sends the code that a module imports, and a run imports only the step that it needs."""
    from ..module_utils._slurm.file_steps import files, survey

    return files, survey


if __name__ == "__main__":
    run_step()
