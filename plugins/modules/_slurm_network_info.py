#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_network_info
short_description: Check that a host can resolve and connect to the other hosts (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  slurm_conf: {description: The text of the new slurm.conf as JSON., type: str, required: true}
  nodes:
    description: On the controller the nodes to check; elsewhere the controllers are checked.
    type: list
    elements: str
  may_be_off: {description: Addresses that need only resolve., type: list, elements: str, default: []}
"""

RETURN = r"""
problems: {description: Each problem and how to fix it., returned: success, type: list}
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.conf.slurm_conf import read_slurm_conf
from ..module_utils._slurm.host import network
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "slurm_conf": {"type": "str", "required": True, "no_log": True},
    "nodes": {"type": "list", "elements": "str"},
    "may_be_off": {"type": "list", "elements": "str", "default": []},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        conf = read_slurm_conf(os.path.join(host.config_dir, "slurm.conf"), json.loads(options["slurm_conf"]))
        problems = network.problems(network.peers(conf, options["nodes"]), options["may_be_off"])
        module.exit_json(changed=False, problems=problems)


if __name__ == "__main__":
    main()
