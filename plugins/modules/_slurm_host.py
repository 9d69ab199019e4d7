#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_host
short_description: Check, write or restore one host's files and its daemons' prerequisites (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  step:
    description:
      - V(check) changes nothing and reports no change.
      - V(restore) writes the contents from O(previous), and the contents that V(write) saved, instead of the plan's.
    type: str
    required: true
    choices: [check, write, restore]
  files: {description: The host's files as JSON., type: str, required: true}
  shown: {description: The files whose diff is shown., type: list, elements: str, default: []}
  previous: {description: For V(restore) the text of each file as JSON., type: str}
  run: {description: A name for this run if it may be rolled back., type: str, default: ""}
  action: {description: The action for the cluster., type: str, default: nothing}
  installs_skipped: {description: Whether the host still needs its packages., type: bool, default: false}
"""

RETURN = r"""
result: {description: What differs or is refused and what each daemon must do., returned: success, type: dict}
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change.host import HostUpdate
from ..module_utils._slurm.change.host_files import HostFiles
from ..module_utils._slurm.host.config_folder import ConfigFolder
from ..module_utils._slurm.host.managed_file import ManagedFile
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.previous_files import read_previous, remove_previous

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "step": {"type": "str", "required": True, "choices": ["check", "write", "restore"]},
    "files": {"type": "str", "required": True, "no_log": True},
    "shown": {"type": "list", "elements": "str", "default": []},
    "previous": {"type": "str", "no_log": True},
    "run": {"type": "str", "default": ""},
    "action": {"type": "str", "default": "nothing"},
    "installs_skipped": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        step, files = options["step"], [ManagedFile(**file) for file in json.loads(options["files"])]
        folder, previous = ConfigFolder(host.config_dir, host.name), None
        if step == "restore":
            previous = {**json.loads(options["previous"]), **read_previous(folder, options["run"])}
        update = HostUpdate(host, HostFiles(host, files, previous), options["action"], options["shown"])
        if step == "check" or module.check_mode:
            result, diff = update.check((module.check_mode or options["installs_skipped"]) and host.manage_packages)
        elif step == "write":
            result, diff = update.apply(options["run"])
        else:
            result, diff = update.apply(restoring=True)
            remove_previous(folder)
        for warning in result.hand_edits if step == "write" else ():
            module.warn(warning)
        module.exit_json(changed=step != "check" and result.differs, diff=diff, result=result._asdict())


if __name__ == "__main__":
    main()
