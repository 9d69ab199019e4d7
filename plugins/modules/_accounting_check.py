#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _accounting_check
author: The hpcops.cluster maintainers
version_added: 0.2.0
short_description: Reject accounts, budgets or a slurm.conf that would fail later (internal)
description:
  - Used by the roles C(hpcops.cluster.slurm) and C(hpcops.cluster.accounting). Not part of the public interface.
  - It is an action plugin, which reads the variables and the role slurm's plan, and runs
    M(hpcops.cluster._accounting_info) unless nothing is declared and nothing changes.
attributes:
  check_mode:
    description: It changes nothing.
    support: full
options:
  preview:
    description: Report the changes, differences and warnings of applying this host's accounts and budgets.
    type: bool
    default: false
  fleet_prices:
    description: The prices that were looked up, by the position of their task in RV(budget_tasks).
    type: dict
"""

RETURN = r"""
budget_tasks: {description: The budget tasks that are not yet checked., returned: without O(fleet_prices), type: list}
cluster: {description: The cluster's name., returned: when the controller was asked, type: str}
awaits_database: {description: Whether a required slurmdbd does not answer., returned: with RV(cluster), type: bool}
released: {description: The reservations that the run is to change or delete., returned: with RV(cluster), type: list}
drift: {description: As M(hpcops.cluster.slurm_accounts) returns it., returned: with O(preview), type: list}
"""

# plugins/action/_accounting_check.py does the work.
ARGUMENT_SPEC = {"preview": {"type": "bool", "default": False}, "fleet_prices": {"type": "dict"}}
