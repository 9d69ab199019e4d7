---
- name: Update the compute nodes a few at a time
  hosts: "{{ ['slurm_compute'] + ['!slurm_retired'] * ('slurm_retired' in groups) }}"
  gather_facts: false
  become: true
  strategy: linear
  roles:
    - hpcops.cluster.maintenance
