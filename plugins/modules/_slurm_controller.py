#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_controller
short_description: Check a change on the primary controller and make it live (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  step: {description: Which step of the change to take., type: str, required: true, choices: [stage, stop, activate]}
  plan: {description: From C(_slurm_plan)., type: dict, required: true}
  own_gres: {description: The lines that nodes have in a gres.conf of their own., type: dict, default: {}}
  action: {description: For V(activate) the action that V(stage) chose., type: str}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
result: {description: The action that is needed or whether the change was undone., returned: success, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change import controller
from ..module_utils._slurm.change.difference import read_change
from ..module_utils._slurm.change.plan import Plan
from ..module_utils._slurm.change.primary import this_primary
from ..module_utils._slurm.change.results import Outcome
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "step": {"type": "str", "required": True, "choices": ["stage", "stop", "activate"]},
    "plan": {"type": "dict", "required": True},
    "own_gres": {"type": "dict", "default": {}},
    "action": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        primary = this_primary(host)
        change = read_change(primary, Plan.from_dict(options["plan"]), options["own_gres"])
        if options["step"] == "stage":
            review, changed = controller.stage(primary, change, module.check_mode, module.warn)
            diff = primary.folder.diff(change.plan.primary_files, change.current)
            module.exit_json(changed=changed, diff=diff, result=review._asdict())
        elif module.check_mode:
            module.exit_json(changed=True, result=Outcome()._asdict())
        elif options["step"] == "stop":
            module.exit_json(changed=True, result=controller.stop(primary, change)._asdict())
        else:
            module.exit_json(changed=True, result=controller.activate(primary, change, options["action"])._asdict())


if __name__ == "__main__":
    main()
