---
- name: Upgrade Slurm
  ansible.builtin.import_playbook: playbooks/upgrade.yml
