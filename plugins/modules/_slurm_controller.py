#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_controller
short_description: Check a change on the primary controller and make it live (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  step:
    description: The step to run. V(previous) only returns the file contents for a rollback.
    type: str
    required: true
    choices: [stage, stop, activate, abandon, confirm, previous, undo]
  plan: {description: The plan from C(_slurm_plan) as JSON., type: str, required: true}
  claim: {description: This run's claim on the cluster's lock., type: dict, required: true}
  own_gres: {description: The lines that nodes have in a gres.conf of their own., type: dict, default: {}}
  released: {description: The reservations that the run changes later., type: list, elements: str, default: []}
  found: {description: The results that this step needs from earlier steps., type: dict, default: {}}
"""

RETURN = r"""
result: {description: The action that is needed or whether the change was undone., returned: success, type: dict}
"""

import contextlib
import json
from typing import Any, Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._hostlist import expand
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change import controller
from ..module_utils._slurm.change.difference import Change, read_change
from ..module_utils._slurm.change.plan import Plan
from ..module_utils._slurm.change.primary import Primary, this_primary
from ..module_utils._slurm.change.results import Outcome, Problem
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.operations.admission import Claim, admit
from ..module_utils._slurm.operations.lock import keeping_lock

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "step": {
        "type": "str",
        "required": True,
        "choices": ["stage", "stop", "activate", "abandon", "confirm", "previous", "undo"],
    },
    "plan": {"type": "str", "required": True, "no_log": True},
    "claim": {"type": "dict", "required": True},
    "own_gres": {"type": "dict", "default": {}},
    "released": {"type": "list", "elements": "str", "default": []},
    "found": {"type": "dict", "default": {}},
}


def take(step: str, primary: Primary, change: Change, found: Mapping[str, Any], warn: Callable[[str], None]) -> Outcome:
    problems = [Problem(**problem) for problem in found.get("problems", ())]
    if step == "stop":
        return controller.stop(primary, change, warn)
    if step == "activate":
        return controller.activate(primary, change, found["action"], warn)
    if step == "abandon":
        return controller.abandon(primary, change, problems, warn)
    if step == "confirm":
        return controller.confirm(primary, change, expand(found["nodes"]), problems, warn)
    return controller.undo(primary, change, found["error"], warn)


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    step, claim = options["step"], Claim.from_dict(options["claim"])
    with failing_cleanly(module), keeping_lock(host.config_dir, options["claim"]["run"]):
        if step != "stage" and module.check_mode:
            module.exit_json(changed=True, result=Outcome()._asdict())
        primary = this_primary(host)
        change = read_change(primary, Plan.from_dict(json.loads(options["plan"])), options["own_gres"])
        change = change._replace(released=options["released"])
        if step == "stage":
            staging = controller.Staging(claim, **options["found"])
            if (
                (staging.is_preview or module.check_mode)
                and host.manage_packages
                and not host.runner().find("scontrol")
            ):
                # The daemon cannot be queried without Slurm's commands, which are not installed yet.
                primary = primary._replace(release=None)
            review, changed = controller.stage(primary, change, staging, module.check_mode, module.warn)
            diff = [] if staging.is_preview else primary.folder.diff(change.wanted, change.current, change.files)
            module.exit_json(changed=changed and not staging.is_preview, diff=diff, result=review._asdict())
        if step == "previous":
            module.exit_json(changed=False, result=change.previous_for_all())
        # A disk that cannot be written must not keep the controller from being started.
        with contextlib.suppress(OSError):
            admit(host.config_dir, claim, host.manage_services)
        outcome = take(step, primary, change, options["found"], module.warn)
        module.exit_json(changed=step != "confirm", result=outcome._asdict())


if __name__ == "__main__":
    main()
