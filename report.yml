---
- name: Report on the cluster
  ansible.builtin.import_playbook: playbooks/report.yml
