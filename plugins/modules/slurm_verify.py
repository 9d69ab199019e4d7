#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_verify
short_description: Run short jobs to check that Slurm allocates and records GPUs correctly
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Submits nine one-second jobs that request GPUs in every way. Each uses at most two nodes and four GPUs.
    Compares the expected count with the controller's allocation and with C(sacct --json).
    In a partition without GPUs it runs one CPU job.
  - Fails on a mismatch, if no case could run, without slurmdbd, and if C(AccountingStorageTRES) lacks GPUs.
  - The jobs belong to the user that the task runs as. They are cancelled however the task ends.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Checks the settings and lists the cases, but submits nothing.
    support: full
options:
  partition:
    description: The partition to use. If omitted, the default partition, or the first with GPUs if that has none.
    type: str
  account:
    description: The account to charge, in place of the user's default.
    type: str
  qos:
    description: The QOS to run in.
    type: str
  reservation:
    description: The reservation to run in.
    type: str
  sbatch_options:
    description: More options for every job, such as V(--mem=1G), if the site requires them.
    type: list
    elements: str
    default: []
  queue_timeout:
    description: Seconds to wait for all jobs to start. A job that is still pending is cancelled, and is not checked.
    type: int
    default: 600
  accounting_timeout:
    description: Seconds to wait for the ended jobs to reach slurmdbd. A record still missing then is a mismatch.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Check GPU accounting in the gpu partition
  hpcops.cluster.slurm_verify:
    partition: gpu
    queue_timeout: 300
  register: trial
"""

RETURN = r"""
partition:
  description: The partition that was used.
  returned: once the settings have passed
  type: str
table:
  description: The cases as lines of text, followed by their details.
  returned: once the settings have passed
  type: list
  elements: str
cases:
  description: Each case.
  returned: once the settings have passed
  type: list
  elements: dict
  contains:
    name: {description: "How the job requests GPUs, and whether it has a step.", type: str}
    options: {description: The options of sbatch that make the request., type: list, elements: str}
    job_id: {description: "The job's id, or null if no job was submitted.", type: str}
    result:
      description: V(passed), V(known) for Slurm's known fault with per-socket requests, V(mismatch) or V(not_run).
      type: str
    detail: {description: The explanation of any result other than V(passed)., type: str}
    expected:
      description:
        - The GPUs expected for C(controller), C(allocated), C(requested), C(batch) and, with a step, C(step).
        - Empty if the job left no complete run to compare.
      type: dict
    found: {description: "The GPUs found, under the same keys. Null where a step has no record.", type: dict}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.verify.acceptance import VerifyOptions, verify

ARGUMENT_SPEC = {
    **command_options(),
    "partition": {"type": "str"},
    "account": {"type": "str"},
    "qos": {"type": "str"},
    "reservation": {"type": "str"},
    "sbatch_options": {"type": "list", "elements": "str", "default": []},
    "queue_timeout": {"type": "int", "default": 600},
    "accounting_timeout": {"type": "int", "default": 120},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        options = VerifyOptions(*(module.params[name] for name in VerifyOptions._fields))
        result, failure = verify(SlurmClient(runner_for(module)), options, module.check_mode)
        if failure:
            module.fail_json(msg=failure, **result)
        module.exit_json(**result)


if __name__ == "__main__":
    main()
