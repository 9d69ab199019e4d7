#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_config_info
short_description: Read slurm.conf and gres.conf as Slurm does
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads C(slurm.conf), and the C(gres.conf) and C(cgroup.conf) beside it. It changes nothing, and needs neither Slurm
    nor a running controller.
  - Keys may be in any letter case. Comments, quotes, escapes, continuation lines, C(Include), C(NodeName=DEFAULT),
    C(PartitionName=DEFAULT) and C(NodeSet) mean what they mean to Slurm.
  - Warns of each setting that the Slurm release has removed, with its replacement.
  - Passwords are never returned.
notes:
  - A file together with its included files is limited to 32 MiB, 16 levels of C(Include) and 1,000,000 nodes.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  path:
    description: The C(slurm.conf) to read.
    type: path
    default: /etc/slurm/slurm.conf
  gather_subset:
    description: What to return besides the settings. On a large cluster, leaving out V(nodes) saves most of the time.
    type: list
    elements: str
    choices: [nodes, partitions, variables]
    default: [nodes, partitions]
  release:
    description:
      - The Slurm release for RV(removed), such as V("24.11"). Name a later one to see what an upgrade would break.
      - The default is the release of C(slurmctld) or C(slurmd). Where neither is installed, nothing is checked.
    type: str
"""

EXAMPLES = r"""
- name: Read the controller's configuration
  hpcops.cluster.slurm_config_info:
  register: cluster

- name: Show the nodes that have GPUs
  ansible.builtin.debug:
    msg: "{{ cluster.nodes | selectattr('gres') | map(attribute='name') | hpcops.cluster.hostlist_fold }}"

- name: Fail if the files would keep Slurm 25.11 from starting
  hpcops.cluster.slurm_config_info:
    release: "25.11"
    gather_subset: []
  register: upgrade
  failed_when: upgrade.removed | selectattr('fatal') | list | length > 0
"""

RETURN = r"""
config:
  description:
    - The settings, under the manual's spelling of each key. Values are text, as in the file.
    - Keys that may be repeated are lists. They are C(SlurmctldHost), C(Prolog), C(Epilog), C(PrologSlurmctld),
      C(EpilogSlurmctld), C(NodeSet), C(DownNodes), C(FrontendName) and C(PowerAction).
  type: dict
  returned: always
  sample: {ClusterName: lab, SlurmctldHost: [head1, head2], KillWait: "30"}
withheld:
  description: The keys that are left out of RV(config) and RV(variables), because they hold a password.
  type: list
  elements: str
  returned: always
  sample: [JobCompPass]
files:
  description: The paths of C(slurm.conf), C(gres.conf) and the files that they include.
  type: list
  elements: str
  returned: always
release:
  description: The release that RV(removed) is for. Null where it is not known.
  type: str
  returned: always
  sample: "24.11"
removed:
  description: The settings of C(slurm.conf) and C(cgroup.conf) that the release no longer has, the fatal ones first.
  type: list
  elements: dict
  returned: always
  contains:
    key:
      description: The setting's key.
      type: str
    value:
      description: The part of the value that was removed. Null if the key itself was removed.
      type: str
    fatal:
      description: Whether a daemon refuses to start with the setting. Otherwise Slurm ignores it.
      type: bool
    replacement:
      description: What to do instead.
      type: str
nodes:
  description: One node record for each node, in the file's order.
  type: list
  elements: dict
  returned: when O(gather_subset) has V(nodes)
  contains:
    name:
      description: The node's name.
      type: str
    sockets:
      description: The sockets of all boards. If the file gives none, they are inferred from C(CPUs) as Slurm does.
      type: int
    cores_per_socket:
      description: C(CoresPerSocket).
      type: int
    threads_per_core:
      description: C(ThreadsPerCore).
      type: int
    memory_mb:
      description: C(RealMemory), which is 1 where the file gives none.
      type: int
    gres:
      description:
        - The node's C(Gres), each with C(name), C(count) and perhaps C(type).
        - Where C(gres.conf) has a device for each unit, also C(file) or C(multiple_files), and perhaps C(cores).
      type: list
      elements: dict
    features:
      description: The node's features, sorted.
      type: list
      elements: str
partitions:
  description: The partitions, in the file's order.
  type: list
  elements: dict
  returned: when O(gather_subset) has V(partitions)
  contains:
    name:
      description: The partition's name.
      type: str
    nodes:
      description: A hostlist of its nodes, with C(ALL) and NodeSets resolved.
      type: str
    total_nodes:
      description: The number of its nodes.
      type: int
    config:
      description: Its keys, with those of C(PartitionName=DEFAULT).
      type: dict
      sample: {Nodes: ALL, Default: "YES", MaxTime: "24:00:00"}
variables:
  description: The variables from which the C(slurm) role writes equivalent files.
  type: dict
  returned: when O(gather_subset) has V(variables)
  sample: {slurm_cluster_name: lab, slurm_use_defaults: false, slurm_nodes: [{name: "c[01-16]", CPUs: "64"}]}
"""

from typing import Optional

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.conf.folder import SUBSETS, describe, read_folder
from ..module_utils._slurm.host.installation import installed_release
from ..module_utils._slurm.settings import Release, parse_release

ARGUMENT_SPEC = {
    "path": {"type": "path", "default": "/etc/slurm/slurm.conf"},
    "gather_subset": {"type": "list", "elements": "str", "choices": list(SUBSETS), "default": ["nodes", "partitions"]},
    "release": {"type": "str"},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        folder = read_folder(module.params["path"])
        named = module.params["release"]
        if named:
            release: Optional[Release] = parse_release(named)
        else:
            # A client command reads slurm.conf before it prints its version, so a removed key would break it.
            runner = runner_for(module)
            release = installed_release(runner, "slurmctld") or installed_release(runner, "slurmd")
        module.exit_json(changed=False, **describe(folder, module.params["gather_subset"], release, module.warn))


if __name__ == "__main__":
    main()
