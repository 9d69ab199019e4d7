---
- name: Import the cluster
  ansible.builtin.import_playbook: hpcops.cluster.import
