#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_budget_info
short_description: Show what is spent and left of each Slurm budget, and when it runs out
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads every budget that M(hpcops.cluster.slurm_budget) set on this cluster. It needs no prices and no privilege,
    though Slurm's C(PrivateData) can hide accounts from an ordinary user.
  - Checks each of Slurm's usage counters against the account tree and slurmdbd's records. The reported spending
    therefore stays correct when C(RawUsage) is set to 0, an account is moved or a description is replaced.
  - A cluster without slurmdbd has no budgets, which is not an error.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  rate_days:
    description:
      - The current rate of spending is the average over this many days, from 1 to 366.
      - For a budget that was set or reset more recently, the average since that time is used if it is higher.
    type: int
    default: 30
  rates:
    description:
      - The price list, as O(hpcops.cluster.slurm_usage_info#module:rates) takes it.
      - With it, the spending is also compared with the bill for the same jobs, and the weights with the prices.
    type: dict
"""

EXAMPLES = r"""
- name: Read the budgets
  hpcops.cluster.slurm_budget_info:
  register: money
"""

RETURN = r"""
notes:
  description: Each warning of the task.
  returned: success
  type: list
  elements: dict
  contains:
    account: {description: "The account that the warning is about, or null.", type: str}
    text: {description: The warning., type: str}
    left_out: {description: "Whether RV(budgets) omits this account's budget, as it is hidden or damaged.", type: bool}
budgets:
  description: The budgets, by account name. Money is in decimal strings, and dates are in the host's time zone.
  returned: success
  type: list
  elements: dict
  contains:
    account:
      description: The account. The budget also covers its sub-accounts.
      type: str
    currency:
      description: The currency of this budget's sums.
      type: str
      sample: USD
    amount:
      description: The budget.
      type: str
      sample: "5000.00"
    padding:
      description: The share of the amount that jobs may spend.
      type: str
      sample: "0.9"
    spendable:
      description: The value of Slurm's limit in money. This is the amount times the padding, rounded down to a minute.
      type: str
      sample: "4500.00"
    spent:
      description: The spending since the last reset. If C(problems) is empty, this is Slurm's counter in money.
      type: str
      sample: "1234.5675"
    remaining:
      description: What jobs can still spend, which is C(spendable) minus C(spent), and never below 0.
      type: str
      sample: "3265.4325"
    daily_spend:
      description: The current rate of spending.
      type: str
      sample: "41.15"
    runs_out:
      description:
        - The date on which the budget runs out at that rate. This is today if the budget is already used up.
        - Null if nothing is being spent, or if the budget lasts until C(resets) or for a century.
      type: str
      sample: "2027-03-14"
    resets:
      description: The date on which Slurm next sets all usage to zero, or null for never.
      type: str
    from: {description: "The first day of a grant, or null.", type: str}
    until: {description: "The last day of a grant, or null.", type: str}
    qos: {description: "The QOS that has the limit of a grant, or null.", type: str}
    active: {description: False while a grant is outside its dates and holds every job., type: bool}
    differs_from_bill: {description: "Why C(spent) may not be the bill's amount for the same jobs, or null.", type: str}
    enforced:
      description: Whether Slurm enforces this budget, that is, whether C(problems) is empty.
      type: bool
    problems:
      description: The reasons why the budget is not enforced, such as a price change that has not been applied yet.
      type: list
      elements: str
    notes:
      description: The reasons why C(spent) may be wrong and could not be corrected. Each is also a warning.
      type: list
      elements: str
    limit:
      description: The C(tres) that is limited, the limit in C(minutes), and Slurm's counter in C(used_minutes).
      type: dict
      sample: {"tres": "cpu", "minutes": 972972, "used_minutes": 1200}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.usage.budgets import BUDGETS_SPEC, budgets_result

ARGUMENT_SPEC = BUDGETS_SPEC


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        result = budgets_result(module.params)
        for note in result["notes"]:
            module.warn(note["text"])
        module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
