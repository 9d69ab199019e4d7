#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_host_info
short_description: Survey a host before the cluster is planned (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.commands
  - hpcops.cluster.repository
options:
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  roles: {description: What the host does in the cluster., type: list, elements: str, default: []}
  controller: {description: Also read the last known hardware and Slurm's release., type: bool, default: false}
  sent_at: {description: The control node's time in seconds since the epoch., type: float, required: true}
  manage_packages: {description: Whether the role installs packages., type: bool, default: false}
  manage_services: {description: Whether the role manages services., type: bool, default: false}
  packages: {description: The site's own package name for each command., type: dict, default: {}}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
problems:
  description: What keeps the host from joining. Other keys hold what was found.
  returned: when packages or services are managed
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.host.package_manager import REPOSITORY_OPTION
from ..module_utils._slurm.host.survey import survey_controller, survey_host

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "roles": {"type": "list", "elements": "str", "default": []},
    "controller": {"type": "bool", "default": False},
    "sent_at": {"type": "float", "required": True},
    "manage_packages": {"type": "bool", "default": False},
    "manage_services": {"type": "bool", "default": False},
    "packages": {"type": "dict", "default": {}},
    "repository": REPOSITORY_OPTION,
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        runner = runner_for(module)
        found = survey_controller(runner, options["config_dir"]) if options["controller"] else {}
        if options["manage_packages"] or options["manage_services"]:
            found.update(survey_host(runner, options))
        module.exit_json(changed=False, **found)


if __name__ == "__main__":
    main()
