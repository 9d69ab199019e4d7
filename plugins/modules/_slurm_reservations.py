#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_reservations
short_description: Apply all entries of slurm_reservations (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.accounting). Not part of the public interface.
  - A reservation that an earlier run created is deleted if it is no longer in the list.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  reservations:
    description: Each with the options of M(hpcops.cluster.slurm_reservation).
    type: list
    elements: dict
    required: true
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
attributes:
  check_mode: {description: Can run in check mode., support: full}
  diff_mode: {description: Shows each reservation that changes., support: full}
"""

RETURN = r"""
changed_reservations: {description: The names of the changed reservations., returned: success, type: list}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.reservations.converge import converge
from ..module_utils._slurm.reservations.request import parse_requests

ARGUMENT_SPEC = {
    "reservations": {"type": "list", "elements": "dict", "required": True},
    "config_dir": {"type": "path", "required": True},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        slurm, requests = SlurmClient(runner_for(module)), parse_requests(module.params["reservations"])
        plan, _ = converge(slurm, requests, module.params["config_dir"], is_list=True, check_mode=module.check_mode)
        for warning in plan.warnings:
            module.warn(warning)
        module.exit_json(changed=bool(plan.changes), changed_reservations=list(plan.changes), diff=plan.diffs())


if __name__ == "__main__":
    main()
