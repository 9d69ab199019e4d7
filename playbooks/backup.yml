---
- name: Back up the cluster
  # Fall back to localhost, so that the role reports a missing controller. A play without hosts would succeed.
  hosts: "{{ groups['slurm_controller'] | default([]) or 'localhost' }}"
  gather_facts: false
  strategy: linear
  become: true
  roles:
    - hpcops.cluster.backup
