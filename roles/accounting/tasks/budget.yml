---
- name: Set the budget
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: budget
    __operation_per_host: true
