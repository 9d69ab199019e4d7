#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_host
short_description: Give one host its files and folders (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  name: {description: The host's name in Slurm., type: str, required: true}
  roles: {description: What the host does in the cluster., type: list, elements: str, default: []}
  files: {description: The text of each file., type: dict, required: true}
  adopt: {description: Replace files that the role did not write., type: bool, default: false}
  configless: {description: Whether slurmd fetches its files., type: bool, default: false}
  manage_packages: {description: Whether the role installs packages., type: bool, default: false}
  manage_services: {description: Whether the role manages services., type: bool, default: false}
  restart: {description: Whether the change restarts every daemon., type: bool, default: false}
  preview:
    description: Change nothing and report no change; C(needed) says whether there is one.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
daemons:
  description: What each of the host's daemons must do next.
  returned: success
  type: dict
refusals:
  description: Why the files must not be written here.
  returned: success
  type: list
own_gres:
  description: When adopting, the node's name with the lines that it takes from the gres.conf that it has.
  returned: success
  type: dict
own_files:
  description: The gres.conf and cgroup.conf that are being adopted here, for a rollback.
  returned: success
  type: dict
chores:
  description: What was done besides the files.
  returned: success
  type: list
needed:
  description: Whether the host differs.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.change.host import Host, converge

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "name": {"type": "str", "required": True},
    "roles": {"type": "list", "elements": "str", "default": []},
    "files": {"type": "dict", "required": True},
    "adopt": {"type": "bool", "default": False},
    "configless": {"type": "bool", "default": False},
    "manage_packages": {"type": "bool", "default": False},
    "manage_services": {"type": "bool", "default": False},
    "restart": {"type": "bool", "default": False},
    "preview": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        fields = {**options, "installs_skipped": module.check_mode and options["manage_packages"]}
        host = Host(*(fields[name] for name in Host._fields))
        dry = module.check_mode or options["preview"]
        result = converge(runner_for(module), host, options["files"], options["restart"], dry)
        result["needed"] = result["changed"]
        if options["preview"]:
            result.update(changed=False, diff=[])
        module.exit_json(**result)


if __name__ == "__main__":
    main()
