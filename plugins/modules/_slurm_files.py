#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_files
short_description: Write a host's files without a check, or remove dropped files (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
  - This module is a small subset of C(_slurm_host), which takes much longer to send and compile.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  files: {description: The host's files as JSON., type: str, required: true}
  step: {description: The step to run., type: str, choices: [write, remove], default: write}
  keep_programs: {description: Whether a daemon may still run dropped programs., type: bool, default: false}
  shown: {description: The files whose diff is shown., type: list, elements: str, default: []}
"""

RETURN = r"""
files: {description: The names of the host's files., returned: success, type: list}
"""

import json
from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.config_folder import ConfigFolder
from ..module_utils._slurm.host.dropped_files import dropped_files, remove_dropped, warnings_of_kept
from ..module_utils._slurm.host.managed_file import ManagedFile, texts_of
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.previous_files import remove_previous

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "files": {"type": "str", "required": True, "no_log": True},
    "step": {"type": "str", "choices": ["write", "remove"], "default": "write"},
    "keep_programs": {"type": "bool", "default": False},
    "shown": {"type": "list", "elements": "str", "default": []},
}


def write(module: AnsibleModule, folder: ConfigFolder, files: List[ManagedFile]) -> None:
    wanted, current = texts_of(files), folder.read(texts_of(files))
    diff = folder.diff(wanted, current, [file for file in files if file.name in module.params["shown"]])
    for warning in folder.hand_edits(files, current):
        module.warn(warning)
    if not module.check_mode:
        folder.write(files)
    module.exit_json(changed=current != wanted, diff=diff, files=list(current))


def remove(module: AnsibleModule, folder: ConfigFolder, files: List[ManagedFile]) -> None:
    dropped = dropped_files(folder, files)
    if module.params["keep_programs"] and any(item.file.run_by for item in dropped):
        module.warn("Dropped programs are kept until the next run. Take the reported action before that run.")
        dropped = [item for item in dropped if not item.file.run_by]
    for warning in warnings_of_kept(folder, dropped):
        module.warn(warning)
    changing = [item for item in dropped if item.current != item.wanted and not item.goes_with_the_change]
    diff_lines = [
        f"{'remove' if item.wanted is None else 'put back'} {folder.path_of(item.file.name)}" for item in changing
    ]
    if not module.check_mode:
        remove_dropped(folder, dropped)
        remove_previous(folder)
    module.exit_json(
        changed=bool(changing),
        diff={"prepared": "\n".join(diff_lines)} if diff_lines else [],
        files=list(texts_of(files)),
    )


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        files = [ManagedFile(**file) for file in json.loads(options["files"])]
        (write if options["step"] == "write" else remove)(module, ConfigFolder(host.config_dir, host.name), files)


if __name__ == "__main__":
    main()
