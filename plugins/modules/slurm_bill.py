#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_bill
short_description: Close a month, so that its bill reads the same ever after
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads the month from slurmdbd once more, and freezes its usage, prices, account tree and budgets in O(store).
    M(hpcops.cluster.slurm_usage_info) then gives those, and bills later corrections in the next open month.
  - A month that has not ended, or has runaway jobs, is refused. One that is closed already stays as it is.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Gives the charge and the refusals, and writes nothing.
    support: full
options:
  period:
    description: The month, as V(2025-03) or V(last-month).
    type: str
    required: true
  store:
    description: The folder, as O(hpcops.cluster.slurm_usage_info#module:store) takes it.
    type: path
    required: true
  rates:
    description: The prices, as O(hpcops.cluster.slurm_usage_info#module:rates) takes them.
    type: dict
  timezone:
    description: The zone of the month. The default is that of O(store), or for a new one the host's own.
    type: str
  timeout:
    description: Seconds after which a command that has not ended, or the wait for another run, fails the task.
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
  description: Its zone.
  returned: success
  type: str
currency:
  description: The currency that it was closed in.
  returned: success
  type: str
charge:
  description: The sum of its accounts' charges.
  returned: success
  type: str
adjustment:
  description: The part of RV(charge) that corrects earlier months.
  returned: success
  type: str
notes:
  description: What limits its figures. Each is also a warning.
  returned: success
  type: list
  elements: str
"""

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.budget.status import read_budgets
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.usage.closing import Request, close_month

ARGUMENT_SPEC = {
    **command_options(timeout=1800),
    "period": {"type": "str", "required": True},
    "store": {"type": "path", "required": True},
    "rates": {"type": "dict"},
    "timezone": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        request = Request._make(module.params[name] for name in Request._fields)
        slurm = SlurmClient(runner_for(module))
        result = close_month(request, slurm, lambda: read_budgets(slurm, 30)[0], int(time.time()), module.check_mode)
        for note in result["notes"]:
            module.warn(note)
        module.exit_json(**result)


if __name__ == "__main__":
    main()
