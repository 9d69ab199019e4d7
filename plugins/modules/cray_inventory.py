#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: cray_inventory
short_description: List the compute nodes of a Cray XC or EX as node records
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - On an XC, reads C(xtcli status) and C(xthwinv -X), which are also looked for in C(/opt/cray/hss/default/bin).
    Service nodes and nodes that are not enabled are left out. The task fails unless both commands succeed and
    C(xtcli) has a row for every enabled node, so a service node never becomes a compute node.
  - On an EX, reads the hardware and the components of the Hardware State Manager (HSM) with the C(cray) command,
    and returns the enabled nodes with the role C(Compute). This is what it does without options.
  - Saved output can replace each command. The module changes nothing.
requirements:
  - lxml, for an XC
extends_documentation_fragment:
  - hpcops.cluster.commands
  - hpcops.cluster.node_records
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  partition:
    description: The XC's system partition, such as V(p0). This is not a Slurm partition.
    type: str
  xthwinv_src:
    description: A file on the target with the output of C(xthwinv -X PARTITION), of at most 256 MiB.
    type: path
  xtcli_src:
    description: A file on the target with the output of C(xtcli status PARTITION), of at most 256 MiB.
    type: path
  hsm_hardware_src:
    description:
      - A file on the target with the output of C(cray hsm inventory hardware list --format json), or HSM's reply to
        C(Inventory/Hardware/Query/s0), of at most 1024 MiB.
      - Without O(hsm_components_src), every populated node is returned under its xname, with a warning.
    type: path
  hsm_components_src:
    description:
      - A file on the target with the output of C(cray hsm state components list --format json), of at most 1024 MiB.
    type: path
notes:
  - HSM's processors and memory were checked against real captures. The XC, HSM's components and accelerators, and
    the commands themselves were checked against mocks only.
"""

EXAMPLES = r"""
- name: List an XC's compute nodes, on its management workstation
  hpcops.cluster.cray_inventory:
    partition: p0
  register: xc

- name: List an EX's compute nodes, as a user for whom the cray command is set up
  hpcops.cluster.cray_inventory:
    timeout: 300
  register: ex

- name: List the kinds of node in saved replies from HSM
  hpcops.cluster.cray_inventory:
    hsm_hardware_src: /var/tmp/hardware.json
    hsm_components_src: /var/tmp/components.json
    fold: true
"""

RETURN = r"""
system:
  description: Which kind of Cray was read, V(xc) or V(ex).
  returned: success
  type: str
  sample: xc
nodes:
  description: A node record for each compute node, in natural order.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: C(nid) and five digits on an XC, or six on an EX. With O(fold=true), a hostlist.
      type: str
      sample: nid00008
    sockets:
      description: The number of processors.
      type: int
      sample: 2
    cores_per_socket:
      description: The cores of each processor.
      type: int
      sample: 18
    threads_per_core:
      description: The hardware threads of each core.
      type: int
      sample: 2
    memory_mb:
      description: The installed memory in MiB.
      type: int
      sample: 65536
    gres:
      description: GPUs and MICs with their device files and, on an XC, C(craynetwork).
      type: list
      elements: dict
      sample: [{name: craynetwork, count: 4}, {name: gpu, count: 1, file: /dev/nvidia0}]
    features:
      description: Always empty.
      type: list
      elements: str
left_out:
  description: The nodes that were left out, in natural order.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The node's C(nid) name or, where it has no NID, its cname or xname.
      type: str
      sample: nid00001
    id:
      description: Its cname or xname.
      type: str
      sample: c0-0c0s0n1
    reason:
      description: Why it was left out.
      type: str
      sample: service node
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cray.query import USUAL_DIRS, CrayOptions, query_inventory
from ..module_utils._module import command_options, failing_cleanly, runner_for

ARGUMENT_SPEC = {
    "partition": {"type": "str"},
    "xthwinv_src": {"type": "path"},
    "xtcli_src": {"type": "path"},
    "hsm_hardware_src": {"type": "path"},
    "hsm_components_src": {"type": "path"},
    "fold": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        options = CrayOptions._make(module.params[name] for name in CrayOptions._fields)
        module.exit_json(changed=False, **query_inventory(runner_for(module, USUAL_DIRS), options, module.warn))


if __name__ == "__main__":
    main()
