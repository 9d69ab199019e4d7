#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurmdbd
short_description: Configure and start slurmdbd and its database (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurmdbd). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  lines: {description: The file's lines without the password., type: list, elements: str, required: true}
  password: {description: The database password. By default the current password is kept., type: str}
  adopt: {description: Replace a file that the role did not write., type: bool, default: false}
  manage_services: {description: Whether the role manages services., type: bool, default: false}
  allow: {description: The variable C(slurm_allow)., type: raw}
  preview: {description: Only validate and report whether anything differs., type: bool, default: false}
"""

RETURN = r"""
changes:
  description: What was done besides the file.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.change.allow import parse_allow
from ..module_utils._slurm.change.slurmdbd import SlurmdbdOptions, converge

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "lines": {"type": "list", "elements": "str", "required": True},
    "password": {"type": "str", "no_log": True},
    "adopt": {"type": "bool", "default": False},
    "manage_services": {"type": "bool", "default": False},
    "allow": {"type": "raw"},
    "preview": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        given = {**options, "allowed": parse_allow(options["allow"])}
        wanted = SlurmdbdOptions(*(given[name] for name in SlurmdbdOptions._fields))
        result = converge(runner_for(module), wanted, module.check_mode or options["preview"])
        for note in result.notes:
            module.warn(note)
        differs = bool(result.changes or result.diff)
        if options["preview"]:
            module.exit_json(changed=False, differs=differs, changes=result.changes)
        module.exit_json(changed=differs, diff=result.diff, changes=result.changes)


if __name__ == "__main__":
    main()
