#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_facts
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Gather a Slurm cluster's nodes, GPUs, partitions, users and jobs
description:
  - Queries the controller with at most nine commands, whatever the cluster's size, and computes totals on the target.
  - Works for any user who may run C(squeue), on any host with Slurm's commands. Hidden partitions are included.
  - GPUs in use are those that Slurm allocated, even if C(AccountingStorageTRES) does not list GPUs.
  - Counts are always complete. Long lists are truncated, and RV(ansible_facts.slurm.truncated) names them.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  gather_subset:
    description:
      - What to gather.
      - V(nodes) gives C(nodes), C(cpus) and C(gpus). V(partitions) gives C(partitions), and all that V(nodes) gives.
      - V(jobs) gives C(queue), C(users) and the lists of jobs. With V(partitions) too, it finds the pending jobs that
        ask for more than their partition has or allows.
      - V(reservations), V(licenses) and V(fair_share) each give the key of that name. If one cannot be read, the
        error is reported in C(notes), and the task succeeds.
    type: list
    elements: str
    choices: [nodes, partitions, jobs, reservations, licenses, fair_share]
    default: [nodes, partitions, jobs]
  long_running_days:
    description: A job that has run for longer than this is in C(long_running_jobs).
    type: float
    default: 3
  max_jobs:
    description: The maximum length of each list of jobs. The longest-running or highest-priority jobs are kept.
    type: int
    default: 200
  max_kb:
    description:
      - Truncate the longest lists until the facts are at most this many kilobytes (1,000 bytes) of JSON.
      - AWX drops a task result that is larger than 700 kilobytes.
    type: int
  dest:
    description:
      - A file on the target to which the same facts are written as JSON, with no list truncated.
      - It is replaced atomically, and not written in check mode.
    type: path
  packed:
    description: Whether to return RV(packed), which O(max_kb) does not limit.
    type: bool
    default: false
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
- name: Gather nodes, partitions and jobs
  hpcops.cluster.slurm_facts:

- name: Show the GPUs in use
  ansible.builtin.debug:
    msg: "{{ ansible_facts['slurm'].gpus.allocated }} of {{ ansible_facts['slurm'].gpus.total }}"

- name: Find the jobs that have run for over a week
  hpcops.cluster.slurm_facts:
    gather_subset: [jobs]
    long_running_days: 7

- name: Say why each job waits
  ansible.builtin.debug:
    msg: "{{ ansible_facts['slurm'].pending_jobs | items2dict(key_name='id', value_name='explanation') }}"

- name: Keep every job in a file
  hpcops.cluster.slurm_facts:
    dest: ~/slurm-facts.json
"""

RETURN = r"""
packed:
  description:
    - The facts with no list truncated, as JSON, compressed with zlib and encoded in Base64. C(report.yml) reads this.
    - Ansible processes one large value much faster than the separate values of thousands of jobs.
  returned: with O(packed)
  type: str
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
          description: Why the facts may be incomplete, such as C(PrivateData). Each note is also a warning.
          type: list
          elements: str
        truncated:
          description: The full length of each list that was truncated.
          type: dict
          sample: {running_jobs: 2000, nodes.idle: 9400}
        nodes:
          description: The nodes. Each counts once, even if it is in several partitions.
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
              description: The same counts as percentages.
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
              description: Every node. Nodes with the same state, size and usage share a hostlist. Amounts are per node.
              type: list
              elements: dict
              sample: [{hostlist: "g[01-08]", state: mixed, cpus: 64, cpus_allocated: 8, gpus: 4, gpus_allocated: 4}]
        other_releases:
          description: The nodes whose slurmd has a different release than the controller.
          returned: with the subset nodes or partitions
          type: list
          elements: dict
          sample: [{release: "24.11", count: 2, hostlist: "n[3-4]"}]
        health_check:
          description: The nodes that the C(slurm_health_check) program has drained.
          returned: with the subset nodes or partitions
          type: dict
          contains:
            enabled:
              description: Whether Slurm runs the program. If not, nothing resumes these nodes.
              type: bool
            drained:
              description: The number of nodes.
              type: int
            nodes:
              description: Up to 1,000 drained nodes, each with its fault and the time when the reason was set.
              type: list
              elements: dict
              sample: [{name: c01, fault: /home is not mounted, time: 1767323045}]
        cpus:
          description: CPU counts. C(free) CPUs are available to jobs. C(unavailable) ones are idle but out of service.
          returned: with the subset nodes or partitions
          type: dict
          sample: {total: 32, allocated: 8, free: 16, unavailable: 8}
        gpus:
          description: GPU counts, as for C(cpus), in total and by type. GPUs without a type are under V(untyped).
          returned: with the subset nodes or partitions
          type: dict
          contains:
            total:
              description: The GPUs of all nodes.
              type: int
            allocated:
              description: The GPUs that jobs hold.
              type: int
            free:
              description: The GPUs that are available to jobs.
              type: int
            unavailable:
              description: The unallocated GPUs on nodes that are out of service.
              type: int
            by_type:
              description: The same four counts for each type.
              type: dict
              sample: {h100: {total: 2, allocated: 1, free: 1, unavailable: 0}}
        partitions:
          description: Each partition. A C(hostlist) of over 2,000 characters is null if the facts exceed O(max_kb).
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
              description: The number of jobs.
              type: int
            by_state:
              description: Jobs by Slurm's upper-case state. V(PENDING) and V(RUNNING) are always present.
              type: dict
            pending_by_reason:
              description: Pending jobs by Slurm's reason.
              type: dict
              sample: {Resources: 100, JobHeldUser: 3}
            never_starting:
              description: The number of jobs that cannot start until somebody changes the job or the cluster.
              type: int
        users:
          description:
            - Up to 1,000 users with jobs, the largest first.
            - C(jobs), C(cpus) and C(nodes) count running jobs. A node that runs two of the user's jobs counts once.
              C(gpus) includes the GPUs of suspended jobs, because a suspended job keeps its GPUs.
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
              state: RUNNING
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
          description: The running jobs that have run for longer than O(long_running_days).
          returned: with the subset jobs
          type: list
          elements: dict
        suspended_jobs:
          description: Up to O(max_jobs) suspended or stopped jobs, with the same keys as C(running_jobs).
          returned: with the subset jobs
          type: list
          elements: dict
        other_jobs:
          description: Up to O(max_jobs) jobs that are starting or ending, such as V(CONFIGURING) and V(COMPLETING).
          returned: with the subset jobs
          type: list
          elements: dict
        pending_jobs:
          description:
            - Up to O(max_jobs) pending jobs, the highest priority first. Requeued and held jobs are included.
            - Array tasks with the same request and the same reason are one entry.
          returned: with the subset jobs
          type: list
          elements: dict
          contains:
            id: {description: "Such as V(12), V(12+1) or V(12_[3-100%5]).", type: str}
            name: {description: The job's name., type: str}
            user: {description: The job's owner., type: str}
            account: {description: "The account, or null.", type: str}
            partition: {description: "The partition, or several separated by commas.", type: str}
            qos: {description: "The QOS, or null.", type: str}
            state: {description: "V(PENDING), or a related state such as V(REQUEUE_HOLD).", type: str}
            tasks: {description: "The number of array tasks in this entry, or 1. Requests are per task.", type: int}
            nodes: {description: The minimum number of nodes., type: int}
            cpus: {description: The requested CPUs., type: int}
            memory_mb: {description: The requested memory., type: int}
            gpus: {description: "The requested GPUs. Null if the number depends on the sockets.", type: int}
            gpu_type: {description: "The GPU type if the job names exactly one, or null.", type: str}
            time_limit_seconds: {description: "The time limit, or null.", type: int}
            required_nodes: {description: "The hostlist that the job requires, or null.", type: str}
            submit_time: {description: When the job was submitted., type: int}
            eligible_time: {description: "The earliest start. Null during a hold or a dependency.", type: int}
            waited_seconds: {description: The time since the job was submitted., type: int}
            priority: {description: The priority. A held job has priority 0., type: int}
            expected_start: {description: "Slurm's estimate. Null if it has none, or the job never starts.", type: int}
            reason: {description: Slurm's reason., type: str}
            explanation: {description: "The reason in plain words, with the figures of C(limit).", type: str}
            never_starts: {description: Whether somebody must first change the job or the cluster., type: bool}
            limit:
              description:
                - The limit that blocks the job, or null. Amounts are counts, MiB or minutes, as in Slurm.
                - C(set_on) is V(qos), V(account), V(user), V(partition), V(array) or V(license), and C(owner) is its
                  name. C(used) is null for a per-job limit.
              type: dict
              sample: {name: MaxTRESPerUser, set_on: qos, owner: long, tres: gres/gpu, value: 8, used: 8, requested: 2}
        reservations:
          description: Up to 1,000 reservations, the earliest first. The job counts are null without the subset jobs.
          returned: with the subset reservations
          type: list
          elements: dict
          sample:
            - {name: course, active: false, start_time: 1767323045, end_time: 1767330245, hostlist: "g[01-02]",
               nodes: 2, users: [], groups: [], accounts: [teaching], licenses: [], flags: [DAILY], running_jobs: 0,
               pending_jobs: 12}
        licenses:
          description: Each licence.
          returned: with the subset licenses, or if a job waits for one
          type: list
          elements: dict
          sample: [{name: matlab, total: 10, used: 8, free: 2, reserved: 0, remote: false}]
        fair_share:
          description:
            - Up to 1,000 associations in tree order, as C(sshare) lists them. An account's row has C(parent), and a
              user's row has C(user).
            - C(share) is NormShares and C(usage) is EffectvUsage. With Fair Tree, Slurm's default, both are fractions
              of the parent account, and only users have a C(factor). C(shares) is null for V(parent).
          returned: with the subset fair_share, slurmdbd and C(PriorityType=priority/multifactor)
          type: list
          elements: dict
          sample:
            - {account: physics, parent: null, user: daemon, partition: null, shares: 1, share: 0.5, raw_usage: 7200,
               usage: 0.8, factor: 0.25}
        long_running_days:
          description: The option of that name.
          returned: with the subset jobs
          type: float
"""

import gc

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.facts.query import FACTS_SPEC, facts_result

ARGUMENT_SPEC = FACTS_SPEC


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    # The records have no reference cycles, so garbage collection would only take time.
    gc.disable()
    with failing_cleanly(module):
        result = facts_result(module.params, module.check_mode)
        for note in result["ansible_facts"]["slurm"]["notes"]:
            module.warn(note)
        module.exit_json(changed=bool(module.params["dest"]), **result)


if __name__ == "__main__":
    main()
