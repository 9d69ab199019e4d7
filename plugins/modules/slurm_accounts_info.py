#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_accounts_info
short_description: Read Slurm's accounts, users and QOS in the form that declares them
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Returns the options that M(hpcops.cluster.slurm_accounts) needs to build the same database. Applying them to this
    database changes nothing.
  - The entries that Slurm creates automatically, and the limits that budgets set, are omitted.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  cluster:
    description: The cluster's name in the database. By default the controller is asked.
    type: str
"""

EXAMPLES = r"""
- name: Read the accounts
  hpcops.cluster.slurm_accounts_info:
  register: existing
"""

RETURN = r"""
has_database:
  description: False, with both lists empty, where Slurm is not installed or is not set up to use slurmdbd.
  returned: success
  type: bool
accounts:
  description: The accounts with their users, parents first.
  returned: success
  type: list
  elements: dict
  sample: [{"name": "physics", "fairshare": 10, "users": ["alice", {"name": "bob", "max_jobs": 10}]}]
qos:
  description: The QOS.
  returned: success
  type: list
  elements: dict
  sample: [{"name": "long", "max_wall": "14-00:00:00"}]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.accounts.database import cluster_name, read_database
from ..module_utils._slurm.accounts.export import export_accounts, export_qos
from ..module_utils._slurm.client import SlurmClient

ARGUMENT_SPEC = {"cluster": {"type": "str"}, **command_options()}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        slurm = SlurmClient(runner_for(module))
        if not slurm.has_database():
            module.exit_json(changed=False, has_database=False, accounts=[], qos=[])
        database = read_database(slurm, cluster_name(slurm, module.params["cluster"]))
        module.exit_json(changed=False, has_database=True, accounts=export_accounts(database), qos=export_qos(database))


if __name__ == "__main__":
    main()
