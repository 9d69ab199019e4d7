#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _munge_key
short_description: Install the munge key and start munge (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  key: {description: The key in base64. Without it the host keeps its key or gets a new one., type: str}
  manage_services: {description: Whether the role manages services., type: bool, default: false}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
path:
  description: Where the key is.
  returned: success
  type: str
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.host.keys import KEY_PATH, install_key

ARGUMENT_SPEC = {
    "key": {"type": "str", "no_log": True},
    "manage_services": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        key = base64.b64decode(options["key"]) if options["key"] else None
        changed = install_key(runner_for(module), key, options["manage_services"], module.check_mode)
        module.exit_json(changed=changed, path=KEY_PATH)


if __name__ == "__main__":
    main()
