#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: hardware_facts
short_description: Discover a node's processors, memory and GPUs
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Gives the node record from which Slurm's configuration is written. It needs no root and changes nothing.
  - Processors and memory come from C(slurmd -C) where that exists, and otherwise from the kernel.
  - NVIDIA GPUs and MIG instances come from C(nvidia-smi), and AMD GPUs and their partitions from C(amdgpu).
  - It fails when C(nvidia-smi) fails on a machine that has NVIDIA GPUs, so that a broken driver is never "no GPUs".
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  root:
    description: The folder that holds C(sys) and C(proc), for a container that mounts the host's copies elsewhere.
    type: path
    default: /
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Discover the hardware
  hpcops.cluster.hardware_facts:

- name: Show the memory
  ansible.builtin.debug:
    msg: "{{ ansible_facts['node_hardware']['memory_mb'] }} MiB"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    node_hardware:
      description: The node record.
      type: dict
      contains:
        name: {description: The short host name., type: str}
        sockets: {description: Sockets on all boards., type: int}
        cores_per_socket: {description: Cores in each socket., type: int}
        threads_per_core: {description: Hardware threads in each core., type: int}
        memory_mb: {description: The machine's memory in MiB. RealMemory is this minus a reserve., type: int}
        features: {description: Always empty here; other sources of records fill it., type: list, elements: str}
        gres:
          description: The GPUs in device file order. Adjacent GPUs with the same type and affinity share an entry.
          type: list
          elements: dict
          contains:
            name: {description: Always V(gpu)., type: str}
            type: {description: The model without its brand, type: str, sample: rtx_a6000}
            count: {description: The number of GPUs or of their instances or partitions., type: int}
            file: {description: Their device files as a hostlist. A MIG instance has none., type: str}
            multiple_files: {description: The device files that make up a MIG instance., type: str}
            cores: {description: The closest socket's cores in Slurm's numbering if one is closest., type: str}
            unaligned:
              description: Present and true if the CPUs closest to the GPUs are neither exactly one socket nor all CPUs.
              type: bool
"""

import platform

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._discovery.machine import discover
from ..module_utils._discovery.sysfs import Sysfs
from ..module_utils._module import command_options, failing_cleanly, runner_for

ARGUMENT_SPEC = {"root": {"type": "path", "default": "/"}, **command_options()}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        record, warnings = discover(platform.node().split(".")[0], Sysfs(module.params["root"]), runner_for(module))
        for warning in warnings:
            module.warn(f"{record.name}: {warning}")
        module.exit_json(changed=False, ansible_facts={"node_hardware": record.as_dict()})


if __name__ == "__main__":
    main()
