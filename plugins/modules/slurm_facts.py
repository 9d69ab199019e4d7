#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_facts
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Gather a Slurm cluster's nodes, GPUs, partitions, users and jobs
description:
  - Asks the controller in at most five commands, whatever the cluster's size, and adds up on the target.
  - Works for any user who may run C(squeue), on any host with Slurm's commands. Hidden partitions are included.
  - GPUs in use are what Slurm allocated, also where C(AccountingStorageTRES) lacks them.
  - Counts are always whole. Lists are capped, and RV(ansible_facts.slurm.truncated) says which were.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  gather_subset:
    description:
      - What to gather.
      - V(nodes) gives C(nodes), C(cpus) and C(gpus). V(partitions) gives C(partitions), and all that V(nodes) gives.
      - V(jobs) gives C(queue), C(users), C(running_jobs) and C(long_running_jobs).
    type: list
    elements: str
    choices: [nodes, partitions, jobs]
    default: [nodes, partitions, jobs]
  long_running_days:
    description: A job that has run for longer than this is in C(long_running_jobs).
    type: float
    default: 3
  max_jobs:
    description: The most jobs in C(running_jobs) and in C(long_running_jobs). Those that have run longest come first.
    type: int
    default: 200
  max_kb:
    description:
      - Cut the longest lists until the facts are no larger than this many thousand bytes of JSON.
      - AWX drops a task's result above 700.
    type: int
  dest:
    description:
      - A file on the target that gets the same facts as JSON, with no list cut short.
      - It is replaced atomically, and not written in check mode.
    type: path
  timeout:
    description: Seconds after which a command that has not ended is stopped and the task fails.
    type: int
    default: 30
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
notes:
  - Slurm does not show nodes in the state C(FUTURE). Slurm 22.05 shows powered-down cloud nodes only with
    C(PrivateData=cloud).
  - A GPU that is used only through shards or MPS is not counted as allocated.
"""

EXAMPLES = r"""
- name: Gather everything
  hpcops.cluster.slurm_facts:

- name: Show the GPUs in use
  ansible.builtin.debug:
    msg: "{{ ansible_facts['slurm'].gpus.allocated }} of {{ ansible_facts['slurm'].gpus.total }}"

- name: Find the jobs that have run for over a week
  hpcops.cluster.slurm_facts:
    gather_subset: [jobs]
    long_running_days: 7

- name: Keep every running job in a file
  hpcops.cluster.slurm_facts:
    dest: ~/slurm-facts.json
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm:
      description: The cluster. Times are seconds since the epoch.
      type: dict
      contains:
        cluster_name:
          description: Slurm's C(ClusterName).
          type: str
        version:
          description: The controller's release.
          type: str
          sample: 24.11.5
        controllers:
          description: The hosts in C(SlurmctldHost), the primary first.
          type: list
          elements: str
        has_slurmdbd:
          description: Whether accounting goes to slurmdbd.
          type: bool
        time:
          description: When the facts were read.
          type: int
        notes:
          description: Why the facts may not be the whole truth, such as C(PrivateData). Each is also a warning.
          type: list
          elements: str
        truncated:
          description: The full length of each list that was cut short.
          type: dict
          sample: {running_jobs: 2000, nodes.idle: 9400}
        nodes:
          description: Each node once, however many partitions it is in.
          returned: with the subset nodes or partitions
          type: dict
          contains:
            total:
              description: The number of nodes.
              type: int
            by_state:
              description:
                - The number of nodes in each state that has any.
                - The states are V(allocated), V(mixed), V(completing), V(idle), V(planned), V(reserved),
                  V(maintenance), V(powering_up), V(powered_down), V(rebooting) and V(unknown), and the problems
                  V(down), V(not_responding), V(invalid), V(failing), V(drained) and V(draining).
              type: dict
              sample: {drained: 1, mixed: 3}
            percent_by_state:
              description: The same as percentages.
              type: dict
            idle:
              description: The names of up to 1,000 nodes that are up and could start a job now.
              type: list
              elements: str
            problems:
              description: Up to 1,000 nodes with a problem, the worst first, with who set the reason and when.
              type: list
              elements: dict
              sample: [{name: c02, state: drained, flags: [DRAIN], reason: DIMM B2, user: root, time: 1767323045}]
            groups:
              description: Every node. Those with the same state, size and use share a hostlist; amounts are per node.
              type: list
              elements: dict
              sample: [{hostlist: "g[01-08]", state: mixed, cpus: 64, cpus_allocated: 8, gpus: 4, gpus_allocated: 4}]
        other_releases:
          description: The nodes whose slurmd is not of the controller's release.
          returned: with the subset nodes or partitions
          type: list
          elements: dict
          sample: [{release: "24.11", count: 2, hostlist: "n[3-4]"}]
        health_check:
          description: What the program of C(slurm_health_check) has drained.
          returned: with the subset nodes or partitions
          type: dict
          contains:
            enabled:
              description: Whether Slurm runs it. If not, nothing resumes these nodes.
              type: bool
            drained:
              description: The number of nodes.
              type: int
            nodes:
              description: Up to 1,000 of them, with what fails and when the reason was set.
              type: list
              elements: dict
              sample: [{name: c01, fault: /home is not mounted, time: 1767323045}]
        cpus:
          description: C(free) could be given to a job. C(unavailable) are unallocated on nodes out of service.
          returned: with the subset nodes or partitions
          type: dict
          sample: {total: 32, allocated: 8, free: 16, unavailable: 8}
        gpus:
          description: Counted as C(cpus) are, in all and by type. GPUs without a type are under V(untyped).
          returned: with the subset nodes or partitions
          type: dict
          contains:
            total:
              description: The GPUs of all nodes.
              type: int
            allocated:
              description: Those that jobs hold.
              type: int
            free:
              description: Those that could be given to a job.
              type: int
            unavailable:
              description: Those unallocated on nodes out of service.
              type: int
            by_type:
              description: The same four counts for each type.
              type: dict
              sample: {h100: {total: 2, allocated: 1, free: 1, unavailable: 0}}
        partitions:
          description: Each partition. A C(hostlist) of over 2,000 characters is null where O(max_kb) needs the room.
          returned: with the subset partitions
          type: list
          elements: dict
          sample:
            - name: gpu
              state: UP
              default: false
              hidden: false
              max_time: 7-00:00:00
              hostlist: g[01-02]
              nodes: {total: 2, by_state: {mixed: 2}}
              cpus: {total: 16, allocated: 4, free: 12, unavailable: 0}
              gpus: {total: 6, allocated: 5, free: 1, unavailable: 0}
              memory_mb: 32000
        queue:
          description: Jobs that have not ended. Each task of an array and each heterogeneous component counts.
          returned: with the subset jobs
          type: dict
          contains:
            total:
              description: All of them.
              type: int
            by_state:
              description: By Slurm's upper-case state. V(PENDING) and V(RUNNING) are always there.
              type: dict
            pending_by_reason:
              description: Pending jobs by Slurm's reason.
              type: dict
              sample: {Resources: 100, JobHeldUser: 3}
        users:
          description:
            - Up to 1,000 users with jobs, the largest first.
            - C(jobs), C(cpus) and C(nodes) are of running jobs; a node that runs two of them counts once.
              C(gpus) includes those of suspended jobs, which keep them.
          returned: with the subset jobs
          type: list
          elements: dict
          sample: [{name: daemon, jobs: 2, pending: 100, nodes: 2, cpus: 6, gpus: 3}]
        running_jobs:
          description: Up to O(max_jobs) running jobs. What a job lacks, such as an account or a limit, is null.
          returned: with the subset jobs
          type: list
          elements: dict
          sample:
            - id: "6"
              name: train
              user: daemon
              account: physics
              partition: gpu
              qos: normal
              hostlist: g01
              nodes: 1
              cpus: 2
              memory_mb: 200
              gpus: 3
              start_time: 1767323045
              elapsed_seconds: 5400
              time_limit_seconds: 604800
              command: /cluster/work/train.sh
              work_dir: /cluster/work
              output_file: /cluster/work/slurm-6.out
        long_running_jobs:
          description: Those of them that have run for over O(long_running_days).
          returned: with the subset jobs
          type: list
          elements: dict
        long_running_days:
          description: The option of that name.
          returned: with the subset jobs
          type: float
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import InputError
from ..module_utils._files import write_atomically
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.facts import read_cluster, shrink, summarise

SUBSETS = ["nodes", "partitions", "jobs"]
ARGUMENT_SPEC = {
    "gather_subset": {"type": "list", "elements": "str", "choices": SUBSETS, "default": SUBSETS},
    "long_running_days": {"type": "float", "default": 3},
    "max_jobs": {"type": "int", "default": 200},
    "max_kb": {"type": "int"},
    "dest": {"type": "path"},
    **command_options(timeout=30),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        for name in ("long_running_days", "max_jobs", "max_kb"):
            if not 0 <= (options[name] or 0) < float("inf"):
                raise InputError(f"{name} is {options[name]}. Give a number, zero or more.")
        if options["dest"] and not os.path.isdir(os.path.dirname(os.path.abspath(options["dest"]))):
            raise InputError(f"The folder of dest, {options['dest']}, does not exist. Create it first.")
        state = read_cluster(SlurmClient(runner_for(module)), options["gather_subset"])
        facts = summarise(state, options["long_running_days"], options["max_jobs"])
        if options["max_kb"] is not None:
            shrink(facts, options["max_kb"] * 1000)
        if options["dest"] and not module.check_mode:
            # Only its owner reads it, since PrivateData may hide these jobs from others.
            write_atomically(options["dest"], json.dumps(summarise(state, options["long_running_days"], None)), 0o600)
        for note in state.notes:
            module.warn(note)
        module.exit_json(changed=bool(options["dest"]), ansible_facts={"slurm": facts})


if __name__ == "__main__":
    main()
