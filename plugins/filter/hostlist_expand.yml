---
DOCUMENTATION:
  name: hostlist_expand
  author: The hpcops.cluster maintainers
  version_added: 0.1.0
  short_description: Turn a Slurm hostlist into host names
  description:
    - Returns the names in the order written, including duplicates, as C(scontrol show hostnames) does.
    - A hostlist of more than 1,000,000 names is refused.
  options:
    _input:
      description: A hostlist, or a list of them.
      type: raw
      required: true

EXAMPLES: |
  - name: Gives gpu08, gpu09, gpu10 and login1
    ansible.builtin.debug:
      msg: "{{ 'gpu[08-10],login1' | hpcops.cluster.hostlist_expand }}"

RETURN:
  _value:
    description: The host names.
    type: list
    elements: str
