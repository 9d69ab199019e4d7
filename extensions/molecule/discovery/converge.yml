---
- name: Configure the cluster
  ansible.builtin.import_playbook: hpcops.cluster.site
