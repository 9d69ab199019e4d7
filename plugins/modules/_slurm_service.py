#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_service
short_description: Start, stop, reload or restart a daemon (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  name: {description: The daemon., type: str, required: true}
  action:
    description: The action to run. V(none) only records that nothing is pending, and V(confirm) follows a reconfigure.
    type: str
    required: true
    choices: [none, confirm, start, reload, restart, stop]
"""

RETURN = r"""
done: {description: The action that has succeeded., returned: success, type: str}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.log_file import log_file_of
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.rest_check import check_slurmrestd
from ..module_utils._slurm.host.services import Service
from ..module_utils._slurm.host.slurmd_reload import reload_slurmd

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "name": {"type": "str", "required": True},
    "action": {"type": "str", "required": True, "choices": ["none", "confirm", "start", "reload", "restart", "stop"]},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        name, action = options["name"], options["action"]
        service = Service(host.runner(), name, log_file_of(host, name))
        if not module.check_mode and name == "slurmd" and action in ("confirm", "reload"):
            reload_slurmd(service, host, was_told=action == "confirm")
        elif not module.check_mode:
            service.apply("reload" if action == "confirm" else action)
        if not module.check_mode and name == "slurmrestd" and action in ("start", "restart"):
            # Mark a restart as pending, so that the next run checks again if slurmrestd does not answer now.
            service.mark_pending("restart")
            check_slurmrestd(service, host)
            service.clear_pending()
        module.exit_json(changed=action not in ("none", "confirm"), done=action)


if __name__ == "__main__":
    main()
