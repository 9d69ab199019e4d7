#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_service
short_description: Bring a daemon in line with its files (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  name: {description: The daemon., type: str, required: true, choices: [slurmd, slurmctld]}
  step:
    description: What to do; V(none) only notes that nothing is owed.
    type: str
    required: true
    choices: [none, start, reload, restart, stop]
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
step:
  description: What was done.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.host.services import Service

ARGUMENT_SPEC = {
    "name": {"type": "str", "required": True, "choices": ["slurmd", "slurmctld"]},
    "step": {"type": "str", "required": True, "choices": ["none", "start", "reload", "restart", "stop"]},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        if not module.check_mode:
            Service(runner_for(module), options["name"]).pay(options["step"])
        module.exit_json(changed=options["step"] != "none", step=options["step"])


if __name__ == "__main__":
    main()
