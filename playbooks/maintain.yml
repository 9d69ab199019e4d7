---
- name: Update the compute nodes a few at a time
  hosts: "{{ ['slurm_compute', '!slurm_retired'] if 'slurm_retired' in groups else ['slurm_compute'] }}"
  gather_facts: false
  strategy: linear
  become: true
  roles:
    - hpcops.cluster.maintenance
