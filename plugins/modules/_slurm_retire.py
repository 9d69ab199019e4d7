#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_retire
short_description: Run one step of retiring hosts (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
options:
  step:
    description:
      - V(review) and V(drain) are for the primary controller. V(review) changes nothing.
      - V(clear) removes a retired host's daemons, keys and secret files.
    type: str
    required: true
    choices: [review, drain, clear]
  plan: {description: For V(review) the plan as JSON., type: str}
  own_gres: {description: The lines that nodes have in a gres.conf of their own., type: dict, default: {}}
  is_preview: {description: Whether hosts still need their packages., type: bool, default: false}
  nodes: {description: The nodes to drain., type: list, elements: str, default: []}
  wait: {description: Seconds to wait for the nodes' jobs., type: int, default: 0}
  paths: {description: Where the controllers have the JWT key., type: list, elements: str, default: []}
  state_dir: {description: StateSaveLocation., type: str, default: /var/spool}
  spool_dir: {description: SlurmdSpoolDir., type: str, default: /var/spool/slurmd}
"""

RETURN = r"""
can_go: {description: The nodes that are drained and have no jobs., returned: after V(drain), type: list}
changes: {description: What was done., returned: after V(drain) and V(clear), type: list}
"""

import json
from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._hostlist import fold
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.change.plan import Plan
from ..module_utils._slurm.change.primary import this_primary
from ..module_utils._slurm.host.mounts import read_mounts
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.retire.nodes import drain
from ..module_utils._slurm.retire.remains import file_clearing, service_clearing, usual_keys
from ..module_utils._slurm.retire.review import review_removal

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "step": {"type": "str", "required": True, "choices": ["review", "drain", "clear"]},
    "plan": {"type": "str", "no_log": True},
    "own_gres": {"type": "dict", "default": {}},
    "is_preview": {"type": "bool", "default": False},
    "nodes": {"type": "list", "elements": "str", "default": []},
    "wait": {"type": "int", "default": 0},
    "paths": {"type": "list", "elements": "str", "default": []},
    "state_dir": {"type": "str", "default": "/var/spool"},
    "spool_dir": {"type": "str", "default": "/var/spool/slurmd"},
}


def clear(module: AnsibleModule, host: HostOptions) -> List[str]:
    options, mounts = module.params, read_mounts()
    services = service_clearing(host.runner(), mounts)
    files = file_clearing(host, mounts, [*usual_keys(options["state_dir"]), *options["paths"]], options["spool_dir"])
    kept, changes = services.kept + files.kept, services.changes + files.changes
    if kept:
        module.warn(f"{host.name} is retired, but you must clean up the following yourself. {' '.join(kept)}")
    for change in [] if module.check_mode else changes:
        change.apply()
    return [change.description for change in changes]


def finish(module: AnsibleModule, changes: List[str], **result: object) -> None:
    diff = {"prepared": "".join(f"{change}\n" for change in changes)} if changes else []
    module.exit_json(changed=bool(changes), changes=changes, diff=diff, **result)


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        if options["step"] == "clear":
            finish(module, clear(module, host))
        elif options["step"] == "drain":
            drained = drain(host, options["nodes"], options["wait"], module.check_mode)
            for warning in drained.warnings:
                module.warn(warning)
            finish(module, [f"drain {fold(drained.newly)}"] if drained.newly else [], can_go=drained.can_go)
        else:
            plan = Plan.from_dict(json.loads(options["plan"]))
            review_removal(this_primary(host), plan, options["own_gres"], options["is_preview"] or module.check_mode)
            module.exit_json(changed=False)


if __name__ == "__main__":
    main()
