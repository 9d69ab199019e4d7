#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _backup_host
short_description: Take a step of a backup on the primary controller or on slurmdbd's host (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.backup), and no part of the public interface.
options:
  step: {description: What to do., type: str, required: true, choices: [inspect, pack, end]}
  request: {description: What the control node has decided for this host., type: dict, required: true}
  server: {description: The settings of the host. The action adds them., type: dict}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.backup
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
from ..module_utils._slurm.host.lock import Claim, release_lock

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["inspect", "pack", "end"]},
    "request": {"type": "dict", "required": True},
    "server": {"type": "dict"},
}


def inspect(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    found = {}
    if request["is_primary"]:
        found["controller"] = taking.inspect_controller(server, request["stored"])
    if request["is_database"]:
        found["database"] = taking.inspect_database(server, module.check_mode, module.warn)
    return dict(found)


def pack(module: AnsibleModule, server: Server, request: Mapping[str, Any]) -> Dict[str, object]:
    """The state comes first, so that the database has the account of each job in it."""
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
    try:
        server.remove_staging("backup")
        if request["last"]:
            write_last(server.config_dir, LastBackup(**request["last"]))
    finally:
        if request["claim"]:
            release_lock(server.config_dir, Claim.from_dict(request["claim"]).run)
    return {}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    step = {"inspect": inspect, "pack": pack, "end": end}[module.params["step"]]
    with failing_cleanly(module):
        if module.check_mode and step is not inspect:
            module.exit_json(changed=False, found={})
        found: Dict[str, Any] = step(module, Server(**module.params["server"]), module.params["request"])
        module.exit_json(changed=found.get("database", {}).get("changed", False), found=found)


if __name__ == "__main__":
    main()
