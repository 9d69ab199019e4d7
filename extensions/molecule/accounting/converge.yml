---
- name: Apply the accounts that the cluster already has
  hosts: slurm_controller
  gather_facts: false
  roles:
    - hpcops.cluster.accounting
