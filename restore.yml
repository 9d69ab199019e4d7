---
- name: Restore the cluster from a backup
  ansible.builtin.import_playbook: playbooks/restore.yml
