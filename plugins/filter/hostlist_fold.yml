---
DOCUMENTATION:
  name: hostlist_fold
  author: The hpcops.cluster maintainers
  version_added: 0.1.0
  short_description: Turn host names into a Slurm hostlist
  description:
    - Returns a hostlist of exactly these names, each once, with their zero padding kept.
    - Only a number at the end of a name is folded, which every Slurm release can read.
  options:
    _input:
      description: A list of host names or hostlists, or one hostlist.
      type: raw
      required: true

EXAMPLES: |
  - name: Gives gpu[007-008],login1
    ansible.builtin.debug:
      msg: "{{ ['gpu008', 'login1', 'gpu007'] | hpcops.cluster.hostlist_fold }}"

RETURN:
  _value:
    description: The hostlist.
    type: str
