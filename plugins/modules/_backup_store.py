#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _backup_store
short_description: Begin, finish or verify a backup in backup_dir (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the roles C(hpcops.cluster.backup) and C(hpcops.cluster.restore). Not part of the public interface.
options:
  step: {description: The step to run., type: str, required: true, choices: [begin, finish, abandon, open]}
  request: {description: The folder and the backup., type: dict, required: true}
  login_uid: {description: The user who transfers the files. The action plugin sets it., type: int}
"""

RETURN = r"""
found: {description: The backup's folder and its details., returned: success, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.backup.store_steps import STEPS, take_store_step

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": list(STEPS)},
    "request": {"type": "dict", "required": True},
    "login_uid": {"type": "int"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        found = take_store_step(options["step"], options["request"], options["login_uid"], module.check_mode)
        module.exit_json(changed=options["step"] == "finish", found=found)


if __name__ == "__main__":
    main()
