class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  fold:
    description:
      - Return one node record for all nodes with equal hardware, with a hostlist as its name.
      - Ansible spends time on each value that a module returns, so this saves seconds at thousands of nodes.
    type: bool
    default: false
"""
