#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: slurm_node
short_description: Drain, resume or down Slurm nodes
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Sets the state of any number of nodes with a fixed number of commands, and can wait for their jobs to end.
  - It adds C([slurm_node]) to each reason that it sets. A node that is out of service for any other reason is
    left alone and named in a warning. The exception is Slurm's own reason C(Not responding), which is replaced.
  - A node that this module or a rolling update has already drained keeps that reason beside the new one. The node
    returns to service only when every reason has been cleared.
  - Run it once, on a host with Slurm's commands, as root or a Slurm administrator.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  name:
    description: A hostlist such as V(gpu[01-04,07]), or a list of names and hostlists. All must be nodes in Slurm.
    type: list
    elements: str
    required: true
  state:
    description:
      - V(drained) lets running jobs end and starts no new ones.
      - V(resumed) returns to service the nodes that this module drained or set down.
      - V(down) drains the nodes and sets them down. That kills jobs, so busy nodes need O(wait) or O(force).
    type: str
    choices: [drained, resumed, down]
    required: true
  reason:
    description:
      - Why the nodes are out of service, in up to 500 characters. V(drained) and V(down) need it.
      - With V(resumed), only this reason is cleared. If no reason is given, a node that this module drained for
        several reasons is left alone.
    type: str
  wait:
    description:
      - Wait until the nodes have no jobs, suspended ones included. Check mode does not wait.
      - If jobs outlast O(wait_timeout), the task fails and the nodes stay drained.
    type: bool
    default: false
  wait_timeout:
    description: The longest wait, in seconds.
    type: int
    default: 3600
  force:
    description:
      - Also change nodes that somebody else took out of service. Their reason is overwritten.
      - With V(resumed), clear every reason.
      - With V(down), kill the jobs that are still there after any wait.
    type: bool
    default: false
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows the nodes' states and reasons before and after.
    support: full
"""

EXAMPLES = r"""
- name: Drain four nodes and wait up to a day for their jobs
  hpcops.cluster.slurm_node:
    name: gpu[01-04]
    state: drained
    reason: new power supplies
    wait: true
    wait_timeout: 86400

- name: Resume them, except any that were drained for something else
  hpcops.cluster.slurm_node:
    name: gpu[01-04]
    state: resumed
    reason: new power supplies
"""

RETURN = r"""
changed_nodes:
  description: The nodes whose state or reason was changed.
  returned: success
  type: list
  elements: str
  sample: [gpu01, gpu02]
left_alone:
  description:
    - The nodes that were not brought to O(state), each with its reason in Slurm.
    - Even with O(force), Slurm does not resume a node that registered with too little hardware.
  returned: success
  type: dict
  sample: {gpu03: fan 3 stuck}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import InputError
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.drain.apply import apply, refuse_to_kill_jobs
from ..module_utils._slurm.drain.changes import diff, left_alone_warning, plan, request
from ..module_utils._slurm.drain.snapshot import read_snapshot

ARGUMENT_SPEC = {
    "name": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["drained", "resumed", "down"], "required": True},
    "reason": {"type": "str"},
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 3600},
    "force": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    with failing_cleanly(module):
        slurm = SlurmClient(runner_for(module))
        called, seconds = slurm.runner.called, params["wait_timeout"]
        if seconds < 1:
            raise InputError(f"{called['wait_timeout']} is {seconds}. Give a number of seconds, 1 or more.")
        wait_seconds = seconds if params["wait"] else 0
        wanted = request(params["name"], params["state"], params["reason"], params["force"], called)
        now = read_snapshot(slurm)
        planned = plan(now, wanted)
        refuse_to_kill_jobs(now, planned, wanted, wait_seconds)
        if planned.left_alone:
            module.warn(left_alone_warning(planned, wanted))
        if not module.check_mode:
            apply(slurm, planned, wanted, wait_seconds)
        module.exit_json(
            changed=bool(planned.change),
            changed_nodes=planned.names,
            left_alone=planned.left_alone,
            diff=diff(planned, wanted),
        )


if __name__ == "__main__":
    main()
