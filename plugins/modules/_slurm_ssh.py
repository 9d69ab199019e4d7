#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_ssh
short_description: Restrict a node's SSH logins to users with a job, or remove the restriction (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
  - After V(try) or V(apply), the action plugin runs V(keep) over a new connection, or V(undo) if that fails.
extends_documentation_fragment:
  - hpcops.cluster.host
  - hpcops.cluster.repository
options:
  step:
    description: After V(try), the previous PAM stack is always restored.
    type: str
    required: true
    choices: [check, try, apply, keep, undo]
  restrict: {description: Whether to restrict logins., type: bool, default: true}
  users: {description: The users who may always log in., type: list, elements: str, default: []}
  package: {description: The site's own package of pam_slurm_adopt., type: str, default: ""}
  begun: {description: For V(keep) what the step before has returned., type: dict}
"""

RETURN = r"""
begun: {description: What a new connection must prove., returned: when the stack was written, type: dict}
"""

from typing import Any, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import RefusedError
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change import ssh_access
from ..module_utils._slurm.host import pam_stack
from ..module_utils._slurm.host.files import diff, read_text
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.package_manager import REPOSITORY_OPTION, Repository
from ..module_utils._slurm.host.ssh_login import wanted_stack

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "step": {"type": "str", "required": True, "choices": ["check", "try", "apply", "keep", "undo"]},
    "restrict": {"type": "bool", "default": True},
    "users": {"type": "list", "elements": "str", "default": []},
    "package": {"type": "str", "default": ""},
    "begun": {"type": "dict"},
    "repository": REPOSITORY_OPTION,
}


def change(host: HostOptions, options: Mapping[str, Any], check_mode: bool) -> Dict[str, object]:
    runner, is_trial, installed = host.runner(), options["step"] == "try", False
    if not check_mode:
        # Undo any change that a killed run left behind.
        ssh_access.undo(runner)
    if options["restrict"] and not check_mode:
        repository = Repository(**options["repository"]) if options["repository"] else None
        installed = ssh_access.install_module(runner, options["package"], repository)
    stack = read_text(pam_stack.PATH) or ""
    wanted = wanted_stack(runner, stack, options["users"] if options["restrict"] else None)
    result: Dict[str, object] = {"changed": installed}
    if wanted != stack and not is_trial:
        result.update(changed=True, diff=diff(pam_stack.PATH, stack, wanted))
    if wanted != stack and not check_mode:
        result.update(begun={"since": ssh_access.begin(runner, wanted), "is_trial": is_trial})
    return result


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        if options["step"] in ("try", "apply"):
            module.exit_json(**change(host, options, module.check_mode))
        if options["step"] == "keep":
            ssh_access.keep(host.runner(), **options["begun"])
        elif options["step"] == "undo":
            ssh_access.undo(host.runner())
        else:
            refusals = ssh_access.refusals(host, read_text(pam_stack.PATH))
            if refusals:
                raise RefusedError(f"Nothing was changed. {host.name}: {' '.join(refusals)}")
        module.exit_json(changed=False)


if __name__ == "__main__":
    main()
