---
- name: Back up the cluster
  ansible.builtin.import_tasks: back_up.yml
  run_once: true
  ignore_unreachable: false
