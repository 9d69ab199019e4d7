---
- name: Back up the cluster
  ansible.builtin.import_playbook: playbooks/backup.yml
