---
- name: Back up the cluster
  # Without a controller, the role says so. A play of no hosts would succeed, night after night.
  hosts: "{{ groups['slurm_controller'] | default([]) or 'localhost' }}"
  gather_facts: false
  strategy: linear
  become: true
  roles:
    - hpcops.cluster.backup
