#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _munge_key
short_description: Install the munge key and start munge (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  key: {description: The key in base64. Without it the host keeps its key or gets a new one., type: str}
  key_file: {description: A file on the control node that takes the place of O(key)., type: str}
  start: {description: Whether to start munge with this key., type: bool, default: false}
"""

RETURN = r"""
path: {description: Where the key is., returned: success, type: str}
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.keys import KEY_PATH, install_key
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "key": {"type": "str", "no_log": True},
    "key_file": {"type": "str", "no_log": False},
    "start": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        key = base64.b64decode(options["key"]) if options["key"] else None
        module.exit_json(changed=install_key(host.runner(), key, options["start"], module.check_mode), path=KEY_PATH)


if __name__ == "__main__":
    main()
