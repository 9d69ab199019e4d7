---
- name: Restore the cluster
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: restore

- name: Store the result in restore_result
  ansible.builtin.set_fact:
    restore_result: "{{ __operation.result }}"
  run_once: true
