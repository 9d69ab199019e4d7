#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _upgrade_host
short_description: Run one step of an upgrade on this host (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.upgrade). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
  - hpcops.cluster.repository
options:
  action: {description: The action to run., type: str, required: true}
  options: {description: The role's variables., type: dict, required: true}
  run: {description: The run whose lock is renewed during the step., type: dict, required: true}
  package_names: {description: The site's own package name for each command., type: dict, default: {}}
"""

RETURN = r"""
answer: {description: The step's result or its error., returned: success, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.package_manager import REPOSITORY_OPTION, Repository
from ..module_utils._slurm.operations.lock import keeping_lock
from ..module_utils._slurm.upgrade.actions import act
from ..module_utils._slurm.upgrade.task import Task, UpgradeOptions
from ..module_utils._slurm.upgrade.workspace import FOLDER, Workspace

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "action": {"type": "str", "required": True},
    "options": {"type": "dict", "required": True},
    "run": {"type": "dict", "required": True},
    "package_names": {"type": "dict", "default": {}},
    "repository": REPOSITORY_OPTION,
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    task = Task(
        HostOptions(**options["host"]),
        UpgradeOptions(**options["options"]),
        # Check mode runs only checks and rehearsals. It holds no lock, so it must not share a real run's folder.
        Workspace(f"{FOLDER}-check" if module.check_mode else FOLDER),
        Repository(**options["repository"]) if options["repository"] else None,
        options["package_names"],
    )
    with keeping_lock(task.host.config_dir, options["run"]):
        answer = act(options["action"], task)
    module.exit_json(changed=False, answer=answer._asdict())


if __name__ == "__main__":
    main()
