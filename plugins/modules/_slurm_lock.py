#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_lock
short_description: Take or release the cluster's lock on the primary controller (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm) and by C(site.yml), and no part of the public interface.
options:
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  claim: {description: This run., type: dict, required: true}
  state: {description: Whether the run is to have the lock., type: str, required: true, choices: [present, absent]}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
state: {description: As it was asked for., returned: success, type: str}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.lock import Claim, check_lock, release_lock, take_lock

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "claim": {"type": "dict", "required": True},
    "state": {"type": "str", "required": True, "choices": ["present", "absent"]},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    folder, claim, state = module.params["config_dir"], Claim.from_dict(module.params["claim"]), module.params["state"]
    with failing_cleanly(module):
        if state == "present":
            (check_lock if module.check_mode else take_lock)(folder, claim)
        elif not module.check_mode:
            release_lock(folder, claim.run)
        module.exit_json(changed=False, state=state)


if __name__ == "__main__":
    main()
