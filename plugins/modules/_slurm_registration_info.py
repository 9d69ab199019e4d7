#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_registration_info
short_description: Fail unless the controller answers and nodes have registered (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  nodes: {description: The nodes to wait for as a hostlist., type: str, default: ""}
"""

RETURN = r"""
nodes: {description: The nodes that have registered., returned: success, type: str}
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._hostlist import expand
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change.registration import await_registration
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions

ARGUMENT_SPEC = {"host": HOST_OPTION, "nodes": {"type": "str", "default": ""}}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        slurm = SlurmClient(host.runner()).using(os.path.join(host.config_dir, "slurm.conf"))
        missing, message = await_registration(slurm, expand(options["nodes"]), host.timeout)
        if missing:
            module.fail_json(msg=message)
        module.exit_json(changed=False, nodes=options["nodes"])


if __name__ == "__main__":
    main()
