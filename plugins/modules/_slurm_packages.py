#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_packages
short_description: Install packages, or finish an interrupted installation (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
  - hpcops.cluster.repository
options:
  family: {description: The host's OS family., type: str, required: true, choices: [Debian, RedHat]}
  commands: {description: The commands that the host lacks., type: list, elements: str, required: true}
  packages: {description: The packages that provide the commands., type: list, elements: str, required: true}
"""

RETURN = r"""
packages: {description: The requested packages., returned: success, type: list}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.install import install
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.package_manager import REPOSITORY_OPTION, Repository
from ..module_utils._slurm.host.packages import manager_for

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "family": {"type": "str", "required": True, "choices": ["Debian", "RedHat"]},
    "commands": {"type": "list", "elements": "str", "required": True},
    "packages": {"type": "list", "elements": "str", "required": True},
    "repository": REPOSITORY_OPTION,
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        if not module.check_mode:
            repository = Repository(**options["repository"]) if options["repository"] else None
            manager = manager_for(host.runner(), options["family"], repository)
            install(manager, options["commands"], options["packages"], host.config_dir)
        module.exit_json(changed=True, packages=options["packages"])


if __name__ == "__main__":
    main()
