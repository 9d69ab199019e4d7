#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: ec2_price_info
short_description: Look up the on-demand Linux price of EC2 instance types
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Gets exactly one hourly price above 0 for each type from the AWS Price List service, or fails with the reason.
    Licensed software, dedicated hosts, capacity blocks and reserved terms never count.
  - Credentials come from wherever boto3 finds them, such as E(AWS_PROFILE), and need C(pricing:GetProducts).
    A ParallelCluster's head node lacks this permission by default, so delegate the task to a host that has it.
requirements:
  - boto3
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  instance_types:
    description: The instance types, such as C(c5.xlarge).
    type: list
    elements: str
    required: true
  region:
    description:
      - The region whose prices are wanted. The service is asked in us-east-1, or in the region's own AWS partition,
        such as China or the European Sovereign Cloud. The credentials must belong to that partition.
      - GovCloud has no such service. Its prices come from us-east-1, with the credentials of a standard account.
    type: str
    required: true
  endpoint_url:
    description: Another address for the service.
    type: str
  timeout:
    description: Seconds to wait for each answer. A request that is throttled or fails is tried again.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Look up two prices from the control node
  hpcops.cluster.ec2_price_info:
    instance_types: [c5.xlarge, p4d.24xlarge]
    region: eu-west-1
  delegate_to: localhost
  become: false
  register: ec2
"""

RETURN = r"""
prices:
  description: By instance type, the C(hourly) price as a decimal string, its C(currency), and the C(vcpus).
  returned: success
  type: dict
  sample: {"m4.xlarge": {"hourly": "0.222", "currency": "USD", "vcpus": 4}}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._aws.prices import fetch_prices
from ..module_utils._module import failing_cleanly

ARGUMENT_SPEC = {
    "instance_types": {"type": "list", "elements": "str", "required": True},
    "region": {"type": "str", "required": True},
    "endpoint_url": {"type": "str"},
    "timeout": {"type": "int", "default": 60},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        prices = fetch_prices(options["instance_types"], options["region"], options["endpoint_url"], options["timeout"])
        module.exit_json(changed=False, prices={name: price.as_dict() for name, price in prices.items()})


if __name__ == "__main__":
    main()
