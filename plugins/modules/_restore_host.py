#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _restore_host
short_description: Run one step of a restore on a host (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.restore). Not part of the public interface.
options:
  step:
    description: The step to run. Only V(inspect_node) is for a compute node.
    type: str
    required: true
    choices: [inspect, inspect_node, prepare, verify, hold, replace_database, replace_controller, release,
      start, confirm, end]
  request: {description: What the control node has decided for this host., type: dict, required: true}
  run: {description: The run whose lock is renewed during the step. The action plugin sets it., type: dict}
  server: {description: The settings of the host. The action plugin sets them., type: dict}
"""

RETURN = r"""
found: {description: What the step has found., returned: success, type: dict}
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.backup.found import inspect_server
from ..module_utils._slurm.backup.node import inspect_node
from ..module_utils._slurm.backup.replacing import Restore
from ..module_utils._slurm.backup.server import Server, alone
from ..module_utils._slurm.operations.lock import keeping_lock

READING = ("inspect", "inspect_node")
CHANGING = ("hold", "replace_database", "replace_controller", "release", "start")
ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": [*READING, "prepare", "verify", *CHANGING, "confirm", "end"]},
    "request": {"type": "dict", "required": True},
    "server": {"type": "dict"},
    "run": {"type": "dict"},
}


def take(step: str, server: Server, request: Mapping[str, Any]) -> object:
    if step == "inspect_node":
        return inspect_node(server.runner())._asdict()
    if step == "inspect":
        return inspect_server(server, request)._asdict()
    with alone():
        if step != "end":
            return getattr(Restore(server, request), step)()
        server.remove_staging("restore")
        return {}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    step, server = module.params["step"], Server(**module.params["server"])
    with failing_cleanly(module), keeping_lock(server.config_dir, module.params["run"]):
        found = take(step, server, module.params["request"]) if step in READING or not module.check_mode else {}
        module.exit_json(changed=step in CHANGING, found=found)


if __name__ == "__main__":
    main()
