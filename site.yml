---
- name: Configure the cluster
  ansible.builtin.import_playbook: playbooks/site.yml
