---
- name: Close a month's bill
  ansible.builtin.import_playbook: playbooks/close.yml
