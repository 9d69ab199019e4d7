---
# With neither group, as on a login node with no inventory, the report is of this machine's own cluster.
- name: Report on the cluster
  hosts: "{{ (groups['slurm_controller'] | default([]) + groups['moab_server'] | default([])) or 'localhost' }}"
  gather_facts: false
  strategy: linear
  roles:
    - role: hpcops.cluster.report
