#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_files
short_description: Write the files of a host that has nothing else to check (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
  - It is a small part of C(_slurm_host), which takes much longer to send and compile.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  files: {description: The files of the plan as JSON., type: str, required: true}
  shown: {description: The files whose diff it shows., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
files: {description: The names of the host's files., returned: success, type: list}
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.config_folder import ConfigFolder
from ..module_utils._slurm.host.managed_file import ManagedFile, files_for
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "files": {"type": "str", "required": True, "no_log": True},
    "shown": {"type": "list", "elements": "str", "default": []},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        folder = ConfigFolder(host.config_dir)
        files = files_for((ManagedFile(**file) for file in json.loads(options["files"])), host.roles)
        current = folder.read(file.name for file in files)
        diff = folder.diff([file for file in files if file.name in options["shown"]], current)
        for warning in folder.hand_edits(host.name, files, current):
            module.warn(warning)
        if not module.check_mode:
            folder.write(files)
        module.exit_json(changed=bool(folder.replaced(files, current)), diff=diff, files=list(current))


if __name__ == "__main__":
    main()
