#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_accounts
short_description: Manage Slurm's accounts, users, limits and QOS
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Uses C(sacctmgr) to make Slurm's database match the given accounts and QOS. The module checks everything before
    the first write, and verifies the result.
  - Anything that is not declared is kept and listed in RV(drift), unless O(purge) is set. Usage and budgets survive
    every change.
  - A setting can use the name given here or Slurm's name, such as C(max_jobs) or C(MaxJobs). C(-1) removes a limit.
    Times are strings in Slurm's format, and TRES are a mapping or a string such as C(cpu=64,mem=1T).
  - "Accounts, users and QOS all take C(priority), C(grp_jobs), C(grp_jobs_accrue), C(grp_submit_jobs), C(grp_tres),
    C(grp_tres_mins), C(grp_tres_run_mins), C(grp_wall), C(max_tres_per_job), C(max_tres_mins_per_job),
    C(max_tres_per_node), C(max_wall) and C(min_prio_thresh)."
  - Needs root or Slurm's own user.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Returns the complete plan and writes nothing.
    support: full
  diff_mode:
    description: Shows each setting that changes.
    support: full
options:
  accounts:
    description:
      - The accounts, in any order. Each has a C(name), and may have C(parent), C(description), C(organization),
        C(users), C(coordinators) and C(state), which is C(present) or C(absent).
      - Each of C(users) is a name, or a mapping with C(name) and any of C(partition), C(default), C(admin_level)
        and C(state). A new user's default account is the one with C(default) set, or else the first that lists them.
      - Accounts and users also take C(fairshare), C(qos), C(default_qos), C(max_jobs), C(max_jobs_accrue) and
        C(max_submit_jobs). C(qos) is a complete list, or changes to the parent's list, such as C([+long, -normal]).
      - An account's C(budget) is for the role C(hpcops.cluster.accounting). This module does not set it.
      - An account's C(cost_centre) is for the report, and is not stored in Slurm.
    type: list
    elements: raw
  qos:
    description:
      - The QOS. Each has a C(name), and may have C(description) and C(state).
      - A QOS also takes C(flags), C(preempt), C(preempt_mode), C(preempt_exempt_time), C(grace_time), C(usage_factor),
        C(usage_threshold), C(limit_factor) and C(min_tres_per_job); and C(max_jobs), C(max_jobs_accrue),
        C(max_submit_jobs), C(max_tres) and C(max_tres_run_mins), each ending in C(_per_account) or C(_per_user).
      - The flag C(Relative) needs Slurm 23.11, C(max_tres_run_mins) 24.05, and the preempt mode C(priority) 25.05.
        On an earlier release, these settings are refused before anything is written.
    type: list
    elements: raw
  purge:
    description:
      - Remove the accounts, users, coordinators and limits that O(accounts) does not declare, and the QOS and their
        limits that O(qos) does not. A list that is not given is not purged.
      - A purge never removes C(root), C(normal), a C(grp_tres_mins) limit, an account with a budget, anything that has
        jobs, or a QOS that is still referenced.
    type: bool
    default: false
  cluster:
    description: The cluster's name in the database. By default the controller is asked.
    type: str
  prepare:
    description:
      - For a controller that has not yet started on its new configuration. The cluster is added to the database if it
        is missing, and limits on a TRES that Slurm does not track yet are left out instead of refused.
      - From Slurm 24.11, a controller that ran without slurmdbd has its own cluster id, and does not start if the
        database has another id. When the cluster is added, the controller's id is removed from the file C(clustername)
        in the C(StateSaveLocation) of E(SLURM_CONF), so run the module on the controller.
    type: bool
    default: false
  timeout:
    default: 600
seealso:
  - module: hpcops.cluster.slurm_accounts_info
  - module: hpcops.cluster.slurm_budget
"""

EXAMPLES = r"""
- name: Declare two accounts and a QOS
  become: true
  hpcops.cluster.slurm_accounts:
    qos:
      - name: long
        max_wall: "14-00:00:00"
        max_tres_per_user: {gres/gpu: 4}
    accounts:
      - name: science
        fairshare: 100
      - name: physics
        parent: science
        qos: [normal, long]
        coordinators: [alice]
        users:
          - alice
          - {name: bob, default: true, max_jobs: 10}
"""

RETURN = r"""
plan:
  description: The changes that were made, or would be. A key that would be empty is left out.
  returned: success
  type: list
  elements: dict
  contains:
    action:
      description: C(add), C(modify) or C(remove).
      type: str
    kind:
      description: C(cluster), C(qos), C(account), C(association) (a user in an account), C(user) or C(coordinator).
      type: str
    name:
      description: The name of the cluster, QOS, account or user.
      type: str
    account:
      description: The account of an association or a coordinator.
      type: str
    partition:
      description: The partition of an association that has one.
      type: str
    before:
      description: The old values of the settings that change. An empty string means not set.
      type: dict
    after:
      description: The new values of the same settings.
      type: dict
      sample: {"max_jobs": "10", "grp_tres.cpu": "64"}
kept:
  description: A message for each item that could not be removed, with the reason.
  returned: success
  type: list
  elements: str
  sample: ['The account "chemistry" stays: it has jobs.']
drift:
  description:
    - A line for each undeclared account, user, QOS or limit that is in the database after the task. A list that is not
      given is not compared, and a budget's limit is not drift.
    - Drift does not make the task changed.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
  sample: ['account "old", with 2 users', 'user "eve" of account "physics"', 'max_jobs=5 of account "physics"']
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.accounts.converge import converge
from ..module_utils._slurm.accounts.database import cluster_name
from ..module_utils._slurm.accounts.declared import Declared
from ..module_utils._slurm.accounts.drift import find_drift
from ..module_utils._slurm.client import SlurmClient

ARGUMENT_SPEC = {
    "accounts": {"type": "list", "elements": "raw"},
    "qos": {"type": "list", "elements": "raw"},
    "purge": {"type": "bool", "default": False},
    "cluster": {"type": "str"},
    "prepare": {"type": "bool", "default": False},
    **command_options(timeout=600),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        declared = Declared(options["accounts"], options["qos"], options["purge"])
        slurm = SlurmClient(runner_for(module))
        plan = converge(slurm, cluster_name(slurm, options["cluster"]), declared, options["prepare"], module.check_mode)
        if declared.has_budgets:
            module.warn("This module does not set an account's budget. Use the role accounting, or slurm_budget.")
        for warning in plan.warnings():
            module.warn(warning)
        changes = [change.as_dict() for change in plan.changes]
        drift = find_drift(plan.after, declared)
        diff = {"diff": plan.diff()} if module._diff else {}
        module.exit_json(changed=bool(changes), plan=changes, kept=plan.kept, drift=drift, **diff)


if __name__ == "__main__":
    main()
