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
  - hpcops.cluster.commands
options:
  step:
    description: Which step of the change to take.
    type: str
    required: true
    choices: [stage, stop, activate, confirm]
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  plan: {description: From the C(_slurm_plan) filter., type: dict, required: true}
  manage_services: {description: Whether the role manages services., type: bool, default: false}
  adopt: {description: Replace files that the role did not write., type: bool, default: false}
  own_gres: {description: What the nodes returned under this name., type: list, elements: dict, default: []}
  action: {description: For V(activate) the action that V(stage) chose., type: str}
  absent:
    description: For V(stage) and V(confirm) the hosts that could not be reached or failed.
    type: list
    elements: str
    default: []
  reconfigured: {description: For V(confirm) whether the files changed in this run., type: bool, default: false}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
action:
  description: What the daemons must do.
  returned: for the step stage
  type: str
summary:
  description: The action and its reasons in words.
  returned: for the step stage
  type: str
error:
  description: Why the change was undone; empty if it was not.
  returned: for the steps stop and activate
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.change import controller
from ..module_utils._slurm.change.review import Change

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["stage", "stop", "activate", "confirm"]},
    "config_dir": {"type": "path", "required": True},
    "plan": {"type": "dict", "required": True},
    "manage_services": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    "own_gres": {"type": "list", "elements": "dict", "default": []},
    "action": {"type": "str"},
    "absent": {"type": "list", "elements": "str", "default": []},
    "reconfigured": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        own_gres = {name: lines for node in options["own_gres"] for name, lines in node.items()}
        change = Change(
            runner_for(module), options["config_dir"], options["plan"], options["manage_services"], own_gres
        )
        if options["step"] == "stage":
            result = controller.stage(change, options["adopt"], module.check_mode, module.warn)
            if not options["manage_services"]:
                controller.name_hosts_left_behind(change, options["absent"], change.pending, module.warn)
        elif options["step"] == "confirm":
            result = controller.confirm(
                change, options["absent"], options["reconfigured"], module.check_mode, module.warn
            )
        elif module.check_mode:
            result = {"changed": True, "error": ""}
        elif options["step"] == "stop":
            result = controller.stop(change)
        else:
            result = controller.activate(change, options["action"])
        module.exit_json(**result)


if __name__ == "__main__":
    main()
