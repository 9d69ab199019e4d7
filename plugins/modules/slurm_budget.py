#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_budget
short_description: Limit a Slurm account to a budget in money
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Sets the account's C(GrpTRESMins) to amount x padding / the price of one minute, rounded down, and verifies it.
    The limit also covers the sub-accounts.
  - With one CPU price, the limit is on C(cpu). With GPU prices, or prices that differ by partition, the limit is on
    C(billing), and each partition needs the C(TRESBillingWeights) in RV(weights). This module never edits
    C(slurm.conf).
  - The module refuses a budget that Slurm would not enforce, and names the setting to change.
  - The amount and the price are stored in a note at the end of the account's description. Past spending thus keeps its
    value when prices change, and M(hpcops.cluster.slurm_budget_info) can report money.
  - Past spending is also kept when C(RawUsage) is set to 0 or an account is moved. The limit is adjusted to compensate.
  - Needs root or Slurm's own user.
requirements:
  - boto3, only to look up prices that are missing from O(prices)
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Writes nothing. An account that does not exist yet is a warning, not an error.
    support: full
  diff_mode:
    description: Shows each amount and limit that changes.
    support: full
options:
  account:
    description: The account, which must exist. With O(fleet_config) it defaults to C(pcdefault).
    type: str
  amount:
    description:
      - A number, with or without the currency of the prices, such as C(5000 USD).
      - Text with a plus sign, such as C("+500"), is added to the present amount each time the task runs.
    type: raw
  from:
    description:
      - The first day of a grant, such as V(2027-04-01), in the host's time zone. Jobs since that day are charged.
      - A grant is a budget with O(from) or O(until). Its limit is on a QOS with the flag C(NoDecay), which becomes the
        account's only QOS, so the cluster's usage may go on decaying. A grant keeps its dates if none is given.
      - Slurm knows no dates. Outside its dates the module sets the limit to 0, so run it on O(from) and after O(until).
    type: str
  until:
    description: The last day of a grant.
    type: str
  padding:
    description: The share of the amount that jobs may spend. The rest is for idle nodes, the head node and storage.
    type: raw
    default: 0.9
  state:
    description: V(absent) removes the budget. Usage and all other limits are not changed.
    type: str
    choices: [present, absent]
    default: present
  allow:
    description: The safety checks to override.
    type: list
    elements: str
    default: []
    choices:
      enforcement: C(AccountingStorageEnforce) has neither C(limits) nor C(safe).
      priority: C(PriorityType) is not C(priority/multifactor).
      decay: Usage decays, or is wiped at each start.
      qos: A QOS overrides the limit or makes jobs free.
      weights: The billing weights do not match the prices.
      prices: Slurm cannot enforce a factor or a free state of the prices.
      overtime: C(OverTimeLimit) is unlimited.
      overspent: The limit is below what is used, and Slurm would kill running jobs.
      zero: The limit is 0, which stops every job.
      currency: Money has been spent in another currency.
  budgets:
    description:
      - Several budgets, instead of O(account) and O(amount). Slurm is read once, and nothing is written if any budget
        is refused.
    type: list
    elements: dict
    suboptions:
      account:
        description: The same as O(account).
        type: str
      amount:
        description: The same as O(amount).
        type: raw
      from:
        description: Overrides O(from).
        type: str
      until:
        description: Overrides O(until).
        type: str
      padding:
        description: Overrides O(padding).
        type: raw
      state:
        description: Overrides O(state).
        type: str
        choices: [present, absent]
      allow:
        description: Is added to O(allow).
        type: list
        elements: str
        choices: [enforcement, priority, decay, qos, weights, prices, overtime, overspent, zero, currency]
  rates:
    description:
      - The price list, as O(hpcops.cluster.slurm_usage_info#module:rates) takes it.
      - A price change with a past date is charged from that date, using slurmdbd's job records.
      - A shard, or a unit of MPS, costs its share of a GPU.
    type: dict
  fleet_config:
    description:
      - Instead of O(rates), the path of AWS ParallelCluster's C(fleet-config.json), usually in
        C(/etc/parallelcluster/slurm_plugin).
      - A CPU costs its instance's price divided by the CPUs that Slurm has for the node. A partition that mixes prices
        is charged at the highest price.
    type: path
  prices:
    description:
      - Hourly prices for O(fleet_config), by instance type or by C(queue/compute-resource). Each is a number or an
        entry from M(hpcops.cluster.ec2_price_info). Missing prices are looked up from this host.
      - Spot and capacity blocks are priced as on-demand unless their compute resource is given here.
    type: dict
  region:
    description: The region to look up prices for. The default is the cluster's region, from ParallelCluster's files.
    type: str
  endpoint_url:
    description: Another address for the AWS Price List service.
    type: str
  unit:
    description:
      - The price of one C(billing) unit for an hour. Prices are rounded up to a multiple of this unit.
      - Raise the unit only for a currency in which a budget exceeds 10,000,000,000.
    type: raw
    default: "0.00001"
seealso:
  - module: hpcops.cluster.slurm_accounts
"""

EXAMPLES = r"""
- name: Give physics 5000 USD
  become: true
  hpcops.cluster.slurm_budget:
    account: physics
    amount: 5000 USD
    rates: {currency: USD, cpu_hour: 0.04}

- name: Limit a ParallelCluster's default account to 1000 USD
  become: true
  hpcops.cluster.slurm_budget:
    amount: 1000
    fleet_config: /etc/parallelcluster/slurm_plugin/fleet-config.json

- name: Remove a budget
  become: true
  hpcops.cluster.slurm_budget:
    account: physics
    state: absent
"""

RETURN = r"""
budgets:
  description: For each account, a mapping of the keys from RV(account) to RV(arithmetic), and C(changed).
  returned: success
  type: list
  elements: dict
account:
  description: The account. This and the keys down to RV(arithmetic) are not returned with O(budgets).
  returned: for one account
  type: str
currency:
  description: The currency of every sum of money. The sums are decimal strings.
  returned: for one budget that is present
  type: str
from:
  description: The first day of a grant, or null.
  returned: for one budget that is present
  type: str
until:
  description: The last day of a grant, or null.
  returned: for one budget that is present
  type: str
qos:
  description: The QOS that has the limit of a grant, or null.
  returned: for one budget that is present
  type: str
active:
  description: False while a grant is outside its dates.
  returned: for one budget that is present
  type: bool
amount:
  description: The budget.
  returned: for one budget that is present
  type: str
  sample: "1000.00"
padding:
  description: The share of the amount that jobs may spend.
  returned: for one budget that is present
  type: str
  sample: "0.9"
spendable:
  description: The value of the limit in money.
  returned: for one budget that is present
  type: str
  sample: "899.9991"
spent:
  description: What the account's jobs have spent since the last usage reset.
  returned: for one budget that is present
  type: str
remaining:
  description: RV(spendable) minus RV(spent), and never below 0.
  returned: for one budget that is present
  type: str
limit:
  description: The C(tres) that is limited, the limit in C(minutes), and Slurm's counter in C(used_minutes).
  returned: for one budget that is present
  type: dict
  sample: {"tres": "cpu", "minutes": 972972, "used_minutes": 0}
arithmetic:
  description: The calculation that gives the limit.
  returned: for one budget that is present
  type: str
  sample: 1000 USD x 0.9 / (0.0555 an hour / 60) = 972972 cpu minutes
weights:
  description: The C(TRESBillingWeights) that each partition needs. Empty for a limit on C(cpu).
  returned: where a budget is present
  type: dict
  sample: {"gpu": "CPU=5000,GRES/gpu=400000,GRES/gpu:a100=-200000"}
rounding:
  description: The largest rounding errors.
  returned: where a budget is present
  type: dict
  contains:
    relative:
      description: The largest overcharge of a job, as a fraction of its cost. It comes from integer weights, or from
        one weight for shards of different sizes.
      type: str
    absolute:
      description: The price of one minute. The limit and the counter are rounded down to whole minutes.
      type: str
settings:
  description: The C(slurm.conf) settings that are still needed to enforce the budget.
  returned: success, and on a refusal
  type: list
  elements: str
  sample: ["PriorityDecayHalfLife=0", "PriorityUsageResetPeriod=NONE"]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._budget import PriceOptions, set_budgets
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.budget.guards import GUARDS
from ..module_utils._slurm.budget.limits import UnenforcedError
from ..module_utils._slurm.budget.request import DEFAULT_PADDING, parse_requests
from ..module_utils._slurm.budget.weights import DEFAULT_UNIT
from ..module_utils._slurm.client import SlurmClient

_BUDGET = {
    "account": {"type": "str"},
    "amount": {"type": "raw"},
    "padding": {"type": "raw"},
    "from": {"type": "str"},
    "until": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"]},
    "allow": {"type": "list", "elements": "str", "choices": GUARDS},
}
ARGUMENT_SPEC = {
    **_BUDGET,
    "padding": {"type": "raw", "default": DEFAULT_PADDING},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "allow": {"type": "list", "elements": "str", "choices": GUARDS, "default": []},
    "budgets": {"type": "list", "elements": "dict", "options": _BUDGET},
    "rates": {"type": "dict"},
    "fleet_config": {"type": "path"},
    "prices": {"type": "dict"},
    "region": {"type": "str"},
    "endpoint_url": {"type": "str"},
    "unit": {"type": "raw", "default": DEFAULT_UNIT},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC,
        mutually_exclusive=[("budgets", "account"), ("budgets", "amount"), ("rates", "fleet_config")],
        supports_check_mode=True,
    )
    options = module.params
    with failing_cleanly(module):
        slurm = SlurmClient(runner_for(module))
        requests = parse_requests(options, options["budgets"])
        prices = PriceOptions(*(options[name] for name in PriceOptions._fields))
        try:
            plan, pricing = set_budgets(slurm, requests, prices, module.check_mode)
        except UnenforcedError as error:
            module.fail_json(msg=str(error), settings=error.settings)
        for warning in plan.warnings:
            module.warn(warning)
        module.exit_json(
            changed=any(change.changed for change in plan.changes),
            budgets=[{**change.result, "changed": change.changed} for change in plan.changes],
            settings=plan.settings,
            **(plan.changes[0].result if options["budgets"] is None else {}),
            **({"weights": pricing.weights(), "rounding": pricing.rounding()} if pricing else {}),
            **({"diff": plan.diff()} if module._diff else {}),
        )


if __name__ == "__main__":
    main()
