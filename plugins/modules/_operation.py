#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _operation
short_description: Begin or end an operation on the cluster (internal)
version_added: 0.3.0
author: The hpcops.cluster maintainers
description:
  - Every playbook that writes to a cluster runs this on the primary controller. It is not part of the public interface.
  - It fails or waits if another operation is running or unfinished, and takes and releases the cluster's lock.
options:
  name: {description: The name of the operation., type: str, required: true}
  step:
    description: V(check) takes no lock. V(begin) takes or renews the lock. V(end) releases the lock.
    type: str
    required: true
    choices: [check, begin, end]
  extra_lease: {description: The seconds that the next steps may take on other hosts., type: int, default: 0}
  config_dir: {description: The folder of Slurm's files. The default is the primary controller's., type: path}
  claim: {description: This run. The action plugin sets it., type: dict}
"""

RETURN = r"""
busy: {description: The run that holds the lock., returned: when another run conflicts, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.operations.admission import BusyError, Claim, admit, check_admission
from ..module_utils._slurm.operations.lock import release_lock

ARGUMENT_SPEC = {
    "name": {"type": "str", "required": True},
    "step": {"type": "str", "required": True, "choices": ["check", "begin", "end"]},
    "extra_lease": {"type": "int", "default": 0},
    "config_dir": {"type": "path"},
    "claim": {"type": "dict"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    folder, claim, step = module.params["config_dir"], Claim.from_dict(module.params["claim"]), module.params["step"]
    with failing_cleanly(module):
        try:
            if step == "end":
                release_lock(folder, claim.run)
            elif step == "begin" and not module.check_mode:
                admit(folder, claim)
            else:
                check_admission(folder, claim)
        except BusyError as error:
            module.exit_json(changed=False, busy=error.as_dict())
        module.exit_json(changed=False)


if __name__ == "__main__":
    main()
