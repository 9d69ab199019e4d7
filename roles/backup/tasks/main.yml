---
- name: Back up the cluster
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: backup

- name: Store the result in backup_result
  ansible.builtin.set_fact:
    backup_result: "{{ __operation.result }}"
  run_once: true
