#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: moab_idlenodes
short_description: List the whole nodes of a Moab cluster that an account could use now
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads C(mdiag --xml -r) and C(checknode --xml ALL), which are also looked for in C(/opt/moab/bin), or their saved
    output. It changes nothing.
  - A node is idle when its state is exactly C(Idle) and no reservation blocks it.
  - An active reservation blocks its nodes, unless it is a standing reservation. If its ACL names accounts, it blocks
    only the other accounts, whether it is standing or not. A job's active reservation always blocks. So does a
    reservation that a node names but that is missing from the list of reservations.
  - Also returns every node as a node record, and Moab's partitions, for a first C(slurm.conf).
requirements:
  - lxml
extends_documentation_fragment:
  - hpcops.cluster.commands
  - hpcops.cluster.node_records
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  account:
    description:
      - The account that would run the job. It is looked up in reservations' ACLs and in O(pools.accounts).
      - Without it, nodes of every pool are listed, and every active reservation for named accounts blocks.
    type: str
  features:
    description: Features that a node must all have. The default is O(pools.default_features), and V([]) asks for none.
    type: list
    elements: str
  all:
    description: List every matching node in RV(nodes), whatever its state.
    type: bool
    default: false
  walltime:
    description:
      - How long the job would run, in seconds or as a quoted C([[[DD:]HH:]MM:]SS).
      - A reservation that starts within this time from now counts as active.
    type: str
  pools:
    description: The site's policy on which accounts may use which nodes.
    type: dict
    suboptions:
      default_features:
        description: The features asked for when O(features) is not given.
        type: list
        elements: str
      marks:
        description:
          - Labels that set nodes aside for some accounts.
          - A node's marks count as features in matching, but are not added to the features that are reported.
        type: list
        elements: dict
        suboptions:
          name:
            description: The mark's name. A node with a feature of this name carries the mark.
            type: str
            required: true
          features:
            description: Other features, any of which gives a node the mark.
            type: list
            elements: str
          partitions:
            description: Moab partitions whose nodes carry the mark.
            type: list
            elements: str
      accounts:
        description: Rules. The first that matches O(account) applies. An account that matches no rule is refused.
        type: list
        elements: dict
        suboptions:
          name:
            description: An account's name. One C(*) may stand for one or more characters.
            type: str
            required: true
          marks:
            description: The account gets the nodes with exactly these marks. Without any, it gets unmarked nodes.
            type: list
            elements: str
          features:
            description: Features that the nodes must also have. C(*) is the text that C(*) matched in the name.
            type: list
            elements: str
  nodes_src:
    description:
      - A file on the target with the output of C(checknode --xml ALL) or C(mdiag -n --xml), of at most 256 MiB.
      - With it, no command is run. Without O(reservations_src), every reservation that a node names then blocks it.
    type: path
  reservations_src:
    description: A file on the target with the output of C(mdiag --xml -r), of at most 256 MiB.
    type: path
  retries:
    description:
      - How often a command is run again, a second later, after a time-out or cut-off XML. At most 10.
      - Each attempt has O(timeout) seconds. A missing command or an error from Moab fails at once.
    type: int
    default: 2
notes:
  - The node parser was checked against real captures. Reservations and errors were checked against mocks only.
"""

EXAMPLES = r"""
- name: Find idle nodes with InfiniBand for a four-hour job
  hpcops.cluster.moab_idlenodes:
    account: physics
    features: [ib]
    walltime: "4:00:00"
  register: moab

- name: Give each lab the nodes that it owns, and all others the rest
  hpcops.cluster.moab_idlenodes:
    account: smith_lab
    pools:
      marks:
        - name: owned
          partitions: [condo]
      accounts:
        - name: "*_lab"
          marks: [owned]
          features: ["*"]
        - name: "*"

- name: List every node of a saved reply
  hpcops.cluster.moab_idlenodes:
    nodes_src: /var/tmp/nodes.xml
    reservations_src: /var/tmp/reservations.xml
    all: true
"""

RETURN = r"""
notes:
  description: Why the result may be inexact. Each note is also a warning.
  returned: success
  type: list
  elements: str
idle:
  description: The names of the matching nodes that are idle and not blocked, in natural order.
  returned: success
  type: list
  elements: str
  sample: [n2, n10]
nodes:
  description: The nodes of RV(idle) or, with O(all=true), every matching node, in natural order.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name that Moab uses.
      type: str
      sample: n2
    state:
      description: Moab's state, after C(Reserved-) where a reservation blocks the node.
      type: str
      sample: Reserved-Idle
    features:
      description: The features that Moab lists, in its order.
      type: list
      elements: str
      sample: [ib, haswell]
    blocked_by:
      description: The reservations that block the node. A job's reservation has the job's id as its name.
      type: list
      elements: str
      sample: [maintenance.12]
features:
  description: The features that nodes had to have, with those that O(pools) added.
  returned: success
  type: list
  elements: str
  sample: [ib]
hardware:
  description:
    - A node record for each of Moab's nodes, matching or not, in natural order.
    - Moab does not report sockets, threads or GPUs, so each node is one socket of single-threaded cores.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The short host name, unless two nodes share it. With O(fold=true), a hostlist.
      type: str
      sample: n2
    sockets:
      description: Always 1.
      type: int
    cores_per_socket:
      description: The node's configured processors.
      type: int
      sample: 24
    threads_per_core:
      description: Always 1.
      type: int
    memory_mb:
      description: The node's configured memory.
      type: int
      sample: 128000
    gres:
      description: Always empty.
      type: list
      elements: dict
    features:
      description: The node's features, except those with characters that Slurm reads as syntax.
      type: list
      elements: str
partitions:
  description: Moab's partitions, the largest first, shaped as the entries of C(slurm_partitions).
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The partition's name. Nodes with no partition, or with one that is invalid in Slurm, are in C(moab).
      type: str
      sample: batch
    Nodes:
      description: Its nodes, as a hostlist.
      type: str
      sample: n[1-16]
left_out:
  description: The nodes that have no record in RV(hardware).
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name that its record would have had.
      type: str
    id:
      description: The name that Moab uses.
      type: str
    reason:
      description: Why it has no record.
      type: str
      sample: Moab does not know its processors or memory
"""

from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._moab.client import USUAL_DIRS, MoabClient
from ..module_utils._moab.query import MoabOptions, query_nodes
from ..module_utils._module import command_options, failing_cleanly, runner_for

_NAME = {"type": "str", "required": True}
_NAMES = {"type": "list", "elements": "str"}

ARGUMENT_SPEC = {
    "account": {"type": "str"},
    "features": _NAMES,
    "all": {"type": "bool", "default": False},
    "walltime": {"type": "str"},
    "pools": {
        "type": "dict",
        "options": {
            "default_features": _NAMES,
            "marks": {
                "type": "list",
                "elements": "dict",
                "options": {"name": _NAME, "features": _NAMES, "partitions": _NAMES},
            },
            "accounts": {
                "type": "list",
                "elements": "dict",
                "options": {"name": _NAME, "marks": _NAMES, "features": _NAMES},
            },
        },
    },
    "nodes_src": {"type": "path"},
    "reservations_src": {"type": "path"},
    "retries": {"type": "int", "default": 2},
    "fold": {"type": "bool", "default": False},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        moab = MoabClient(runner_for(module, USUAL_DIRS), module.params["retries"])
        options = MoabOptions._make(module.params[name] for name in MoabOptions._fields)
        notes: List[str] = []
        result = query_nodes(moab, options, notes.append)
        for note in notes:
            module.warn(note)
        module.exit_json(changed=False, **result, notes=notes)


if __name__ == "__main__":
    main()
