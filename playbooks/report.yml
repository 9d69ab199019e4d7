---
# If neither group exists, as on a login node without an inventory, the report covers this machine's cluster.
- name: Report on the cluster
  hosts: "{{ (groups['slurm_controller'] | default([]) + groups['moab_server'] | default([])) or 'localhost' }}"
  gather_facts: false
  strategy: linear
  roles:
    - role: hpcops.cluster.report
