#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_progress
short_description: Read or write an upgrade's progress on the primary controller (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade). Not part of the public interface.
options:
  config_dir: {description: The folder of Slurm's files., type: path, required: true}
  claim: {description: This run., type: dict, required: true}
  take_lock: {description: Take or renew the cluster's lock first., type: bool, default: false}
  write: {description: Replace the progress., type: bool, default: false}
  progress: {description: The new progress. If unset the progress file is removed., type: dict}
"""

RETURN = r"""
progress: {description: The current progress., returned: success, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.upgrade_progress import Progress, read_progress, write_progress
from ..module_utils._slurm.operations.admission import Claim, admit, check_admission

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "claim": {"type": "dict", "required": True},
    "take_lock": {"type": "bool", "default": False},
    "write": {"type": "bool", "default": False},
    "progress": {"type": "dict"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, folder = module.params, module.params["config_dir"]
    with failing_cleanly(module):
        (admit if options["take_lock"] else check_admission)(folder, Claim.from_dict(options["claim"]))
        if options["write"]:
            write_progress(folder, Progress(**options["progress"]) if options["progress"] else None)
        progress = read_progress(folder)
        module.exit_json(changed=False, progress=progress and progress._asdict())


if __name__ == "__main__":
    main()
