#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _backup_host
short_description: Run one step of a backup on the primary controller or on slurmdbd's host (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.backup). Not part of the public interface.
options:
  step:
    description: The step to run.
    type: str
    required: true
    choices: [inspect_controller, inspect_database, pack, end]
  request: {description: What the control node has decided for this host., type: dict, required: true}
  run: {description: The run whose lock is renewed during the step. The action plugin sets it., type: dict}
  server: {description: The settings of the host. The action plugin sets them., type: dict}
"""

RETURN = r"""
found: {description: What the step has found or packed., returned: success, type: dict}
"""

from typing import Any, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.backup import taking
from ..module_utils._slurm.backup.last import LastBackup, write_last
from ..module_utils._slurm.backup.server import Server, alone
from ..module_utils._slurm.operations.lock import keeping_lock

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["inspect_controller", "inspect_database", "pack", "end"]},
    "request": {"type": "dict", "required": True},
    "server": {"type": "dict"},
    "run": {"type": "dict"},
}


def inspect_controller(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    return {"controller": taking.inspect_controller(server, request["stored"])}


def inspect_database(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    return {"database": taking.inspect_database(server, module.check_mode, module.warn)}


def pack(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    """Archive the state first, so that the later database dump has the account of every job in the state."""
    with alone():
        folder = server.new_staging("backup")
        found: Dict[str, object] = {"folder": folder}
        if request["is_primary"]:
            found["controller"] = taking.pack_controller(server, folder, request["stored"], module.warn).as_dict()
        if request["is_database"]:
            found["database"] = taking.pack_database(server, folder, request["cluster"])
        server.hand_over(folder)
    return found


def end(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    server.remove_staging("backup")
    if request["last"]:
        write_last(server.config_dir, LastBackup(**request["last"]))
    return {}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    server = Server(**module.params["server"])
    step = {step.__name__: step for step in (inspect_controller, inspect_database, pack, end)}[module.params["step"]]
    with failing_cleanly(module), keeping_lock(server.config_dir, module.params["run"]):
        if module.check_mode and step in (pack, end):
            module.exit_json(changed=False, found={})
        found: Dict[str, Any] = step(module, server, module.params["request"])
        module.exit_json(changed=found.get("database", {}).get("changed", False), found=found)


if __name__ == "__main__":
    main()
