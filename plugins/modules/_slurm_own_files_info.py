#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _slurm_own_files_info
short_description: Read the Slurm files that may differ between hosts (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.import), and no part of the public interface.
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
    required: true
  database:
    description: Also read C(slurmdbd.conf).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read a node's files
  hpcops.cluster._slurm_own_files_info:
    config_dir: /etc/slurm
    node: gpu001
"""

RETURN = r"""
configured:
  description: Whether the host has a C(slurm.conf).
  type: bool
  returned: always
gres:
  description: The lines of C(gres.conf) that hold for the node. Null without the file.
  type: list
  elements: dict
  returned: always
cgroup:
  description: The settings of C(cgroup.conf). Null without the file.
  type: dict
  returned: always
slurmdbd:
  description: The settings of C(slurmdbd.conf), less its password. Null where it is missing or was not asked for.
  type: dict
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.conf.folder import own_files

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "node": {"type": "str", "required": True},
    "database": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        options = module.params
        module.exit_json(changed=False, **own_files(options["config_dir"], options["node"], options["database"]))


if __name__ == "__main__":
    main()
