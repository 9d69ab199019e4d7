#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_bill
short_description: Close a month, so that its bill no longer changes
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads the month from slurmdbd once more, and freezes its usage, prices, account tree and budgets in O(store).
    M(hpcops.cluster.slurm_usage_info) then returns the frozen data, and bills later corrections in the next open month.
  - Every earlier closed month is read again too, and its corrections are billed in this month.
  - The module refuses a month that has not ended, has runaway jobs, or differs from Slurm's own sums for no known
    reason. A month that is already closed is not changed.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Runs the same checks and returns the charge, but writes nothing.
    support: full
options:
  period:
    description: The month, as V(2025-03) or V(last-month).
    type: str
    required: true
  store:
    description: The folder of the usage store. See O(hpcops.cluster.slurm_usage_info#module:store).
    type: path
    required: true
  rates:
    description: The prices, in the format of O(hpcops.cluster.slurm_usage_info#module:rates).
    type: dict
  adjustments:
    description: Manual credits and charges. See O(hpcops.cluster.slurm_usage_info#module:adjustments).
    type: list
    elements: raw
  cost_centres:
    description: See O(hpcops.cluster.slurm_usage_info#module:cost_centres).
    type: dict
  accept_corrections:
    description: See O(hpcops.cluster.slurm_usage_info#module:accept_corrections).
    type: list
    elements: str
  allow:
    description:
      - The safety checks to override.
      - V(unexplained) closes a month that differs from Slurm's own sums, cannot be compared with them, or may lack
        jobs. Its statements then say so.
    type: list
    elements: str
    choices: [unexplained]
  closed_by:
    description: Who closes the month, for the record. The default is the user who logged in.
    type: str
  timezone:
    description: The time zone of the month. The default is the zone of O(store), or the host's zone for a new store.
    type: str
  timeout:
    description: The task fails if a command, or the wait for another run's lock, takes longer than this many seconds.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Close last month
  hpcops.cluster.slurm_bill:
    period: last-month
    store: /var/lib/hpcops/usage
    rates: {currency: EUR, cpu_hour: 0.02}
"""

RETURN = r"""
month:
  description: The month, as V(2025-03).
  returned: success
  type: str
timezone:
  description: The month's time zone.
  returned: success
  type: str
currency:
  description: The currency that the month was closed in.
  returned: success
  type: str
charge:
  description: The sum of all accounts' charges for the month.
  returned: success
  type: str
adjustment:
  description: The part of RV(charge) that corrects earlier months.
  returned: success
  type: str
closed_by:
  description: Who closed the month. Null if an earlier release closed it.
  returned: success
  type: str
closed_at:
  description: When the month was closed, in ISO 8601. Null if an earlier release closed it.
  returned: success
  type: str
reconciliation:
  description: The comparison with Slurm's sums, as RV(hpcops.cluster.slurm_usage_info#module:reconciliation).
  returned: success
  type: dict
notes:
  description: Limitations of the month's figures. Each note is also a warning.
  returned: success
  type: list
  elements: str
"""

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.usage.budgets import budgets_with_unreadable
from ..module_utils._slurm.usage.closing import UNEXPLAINED, CloseRequest, close_month

ARGUMENT_SPEC = {
    **command_options(timeout=1800),
    "period": {"type": "str", "required": True},
    "store": {"type": "path", "required": True},
    "rates": {"type": "dict"},
    "timezone": {"type": "str"},
    "adjustments": {"type": "list", "elements": "raw"},
    "cost_centres": {"type": "dict"},
    "accept_corrections": {"type": "list", "elements": "str"},
    "allow": {"type": "list", "elements": "str", "choices": [UNEXPLAINED]},
    "closed_by": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        request = CloseRequest._make(module.params[name] for name in CloseRequest._fields)
        slurm = SlurmClient(runner_for(module))
        result = close_month(
            request, slurm, lambda: budgets_with_unreadable(slurm, request.rates), int(time.time()), module.check_mode
        )
        for note in result["notes"]:
            module.warn(note)
        module.exit_json(**result)


if __name__ == "__main__":
    main()
