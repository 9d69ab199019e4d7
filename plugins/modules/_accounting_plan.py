#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _accounting_plan
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Check the accounts, QOS and budgets, and sort them into tasks (internal)
description:
  - Used by the role C(hpcops.cluster.accounting). Not part of the public interface.
  - It is an action plugin, which reads the role's variables on the control node.
attributes:
  check_mode:
    description: It changes nothing.
    support: full
options:
  only: {description: One budget to set in place of those that are declared., type: dict}
"""

RETURN = r"""
accounts: {description: The accounts without their budgets; null if there are none., returned: success, type: list}
qos: {description: The QOS; null if there are none., returned: success, type: list}
purge: {description: Whether to remove what is not declared., returned: success, type: bool}
early_accounts: {description: The accounts to create before slurm.conf is live., returned: success, type: list}
early_qos: {description: The QOS to create before slurm.conf is live., returned: success, type: list}
budget_tasks: {description: The options of each call of slurm_budget., returned: success, type: list}
allow: {description: The entries of slurm_budget_allow., returned: success, type: list}
rates: {description: The price list., returned: success, type: raw}
database_may_be_missing: {description: Whether check mode may have left slurmdbd out., returned: success, type: bool}
reservations: {description: The reservations; null if there are none to manage., returned: success, type: list}
overrides_inventory: {description: Whether the account of O(only) has a declared budget., returned: success, type: bool}
"""

# plugins/action/_accounting_plan.py does the work.
ARGUMENT_SPEC = {"only": {"type": "dict"}}
