#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _slurm_own_files_info
short_description: Read the Slurm files that may differ between hosts (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.import). Not part of the public interface.
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  config_dir:
    description: The folder of Slurm's files.
    type: path
    required: true
  node:
    description: The host's name in Slurm.
    type: str
  groups:
    description: The host's groups, which determine the files that the host reads and runs.
    type: list
    elements: str
    default: []
  settings:
    description: The settings of the controller's C(slurm.conf), which name the programs.
    type: dict
    default: {}
  copy:
    description: Only return these files, each of which must still have the checksum that is given for its name.
    type: dict
  database:
    description: Also read C(slurmdbd.conf).
    type: bool
    default: false
"""

RETURN = r"""
configured:
  description: Whether the host has a C(slurm.conf).
  type: bool
  returned: without O(copy)
gres:
  description: The lines of C(gres.conf) that apply to the node. Null without the file.
  type: list
  elements: dict
  returned: without O(copy)
cgroup:
  description: The settings of C(cgroup.conf). Null without the file.
  type: dict
  returned: without O(copy)
slurmdbd:
  description: The settings of C(slurmdbd.conf), without the password. Null if the file is missing or was not asked for.
  type: dict
  returned: without O(copy)
folder:
  description: The value of O(config_dir).
  type: str
  returned: without O(copy)
others:
  description: The checksum and permissions of each other file, or why it is skipped. One JSON string, for speed.
  type: str
  returned: without O(copy)
copies:
  description: The files of O(copy) in Base64, by checksum.
  type: dict
  returned: with O(copy)
"""

import json
from typing import Any, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._runner import Runner
from ..module_utils._slurm.conf.folder import own_files
from ..module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ..module_utils._slurm.host.site_files import copies_of, survey_site_files

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "node": {"type": "str"},
    "groups": {"type": "list", "elements": "str", "default": []},
    "settings": {"type": "dict", "default": {}},
    "database": {"type": "bool", "default": False},
    "copy": {"type": "dict"},
}


def survey(options: Mapping[str, Any]) -> Dict[str, object]:
    folder, node = options["config_dir"], options["node"]
    roles = [role for role, group in ROLE_GROUPS.items() if group in options["groups"]]
    others = survey_site_files(Runner(), folder, node, roles, options["settings"])
    own = own_files(folder, node if "compute" in roles else None, options["database"])
    return {**own, "folder": folder, "others": json.dumps(others, sort_keys=True)}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, required_one_of=[("node", "copy")], supports_check_mode=True)
    with failing_cleanly(module):
        options = module.params
        result = {"copies": copies_of(options["config_dir"], options["copy"])} if options["copy"] else survey(options)
        module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
