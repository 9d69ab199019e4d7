#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_maintenance
short_description: One step of a rolling update (internal to the maintenance role)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Chooses, drains, checks and resumes nodes for the role C(hpcops.cluster.maintenance), and keeps its progress.
  - Use the role. This module's options and results may change in any release.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  step:
    description:
      - V(begin) and V(end) start and finish a run. V(next) waits for nodes to be free of jobs and returns them.
      - V(updated), V(check), and then V(done) or V(failed) follow for each node.
    type: str
    choices: [begin, next, updated, check, done, failed, end]
    required: true
  name: {description: The update's name., type: str, required: true}
  state_dir: {description: The folder of the progress files., type: path, required: true}
  config_dir: {description: The folder of Slurm's files and of the cluster's lock., type: path, required: true}
  claim: {description: This run as JSON., type: str, required: true}
  is_hardware_known: {description: Whether V(check) compares with the last known hardware., type: bool, default: false}
  run: {description: What V(begin) returned as RV(run)., type: str}
  nodes: {description: The nodes to update., type: list, elements: str}
  max_nodes: {description: The limit on nodes out of service at once; a number or a percentage., type: str}
  max_failures: {description: The number of failed nodes past which the run stops., type: int}
  wait_timeout: {description: Seconds to wait for a node's jobs or for its slurmd., type: int}
  node: {description: The node that the step is about., type: str}
  clock: {description: The node's time in seconds since the epoch., type: int}
  boot_id: {description: The node's boot id., type: str}
  hardware: {description: The node's record from M(hpcops.cluster.hardware_facts)., type: dict}
  cause: {description: Why the node failed., type: str}
attributes:
  check_mode:
    description: V(begin) gives the plan, and the other steps do nothing.
    support: full
"""

RETURN = r"""
run: {description: This run's id., returned: from begin, type: str}
to_do: {description: The nodes that the run may update., returned: from begin, type: list}
remaining: {description: How many nodes the run may still update., returned: from next, type: int}
loop_lengths: {description: The length of each of the role's batch loops., returned: from begin, type: list}
ready: {description: The nodes to work on now and what is known of each., returned: from next, type: dict}
waiting: {description: Whether the action plugin must call again., returned: from next, type: bool}
reboot_due: {description: Whether the node has not booted since its update., returned: from updated, type: bool}
lines: {description: The plan or the outcome in words., returned: from begin and end, type: list, elements: str}
summary: {description: The outcome as hostlists., returned: from end, type: dict}
failures: {description: The nodes that make this run a failure and why., returned: from end, type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _records
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.maintenance.progress import ProgressFile
from ..module_utils._slurm.maintenance.steps import Limits, Steps, begin
from ..module_utils._slurm.operations.admission import admit, busy_or_result, check_admission

_NEEDS = {
    "begin": ("nodes", "max_nodes", "max_failures", "wait_timeout"),
    "next": ("run",),
    "updated": ("run", "node", "clock", "boot_id"),
    "check": ("run", "node", "hardware", "wait_timeout"),
    "done": ("run", "node"),
    "failed": ("run", "node", "cause"),
    "end": ("run",),
}
ARGUMENT_SPEC = {
    "step": {"type": "str", "choices": list(_NEEDS), "required": True},
    "name": {"type": "str", "required": True},
    "state_dir": {"type": "path", "required": True},
    "config_dir": {"type": "path", "required": True},
    "claim": {"type": "str", "required": True},
    "is_hardware_known": {"type": "bool", "default": False},
    "run": {"type": "str"},
    "nodes": {"type": "list", "elements": "str"},
    "max_nodes": {"type": "str"},
    "max_failures": {"type": "int"},
    "wait_timeout": {"type": "int"},
    "node": {"type": "str"},
    "clock": {"type": "int"},
    "boot_id": {"type": "str"},
    "hardware": {"type": "dict"},
    "cause": {"type": "str"},
    **command_options(),
}


def main() -> None:
    required_if = [("step", step, needs) for step, needs in _NEEDS.items()]
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, required_if=required_if, supports_check_mode=True)
    given = module.params
    if module.check_mode and given["step"] != "begin":
        module.exit_json(changed=False, msg="Check mode gives only the plan.")
    with failing_cleanly(module):
        ask = check_admission if module.check_mode else admit
        busy = busy_or_result(lambda: ask(given["config_dir"], _records.loads(given["claim"])))
        if busy:
            module.exit_json(changed=False, busy=_records.dumps(busy))
        known_hardware_dir = given["config_dir"] if given["is_hardware_known"] else None
        slurm = SlurmClient(runner_for(module))
        file = ProgressFile(given["state_dir"], given["name"])
        steps, node = Steps(slurm, file, given["run"]), given["node"]
        limits = Limits(given["max_nodes"], given["max_failures"], given["wait_timeout"])
        actions = {
            "begin": lambda: begin(slurm, file, given["nodes"], limits, module.check_mode),
            "next": lambda: steps.start_batch(given["config_dir"]),
            "updated": lambda: steps.updated(node, given["clock"], given["boot_id"], given["hardware"]),
            "check": lambda: steps.check(node, given["hardware"], known_hardware_dir, given["wait_timeout"]),
            "done": lambda: steps.done(node),
            "failed": lambda: steps.failed(node, given["cause"]),
            "end": steps.end,
        }
        module.exit_json(**actions[given["step"]]())


if __name__ == "__main__":
    main()
