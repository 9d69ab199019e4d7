---
- name: Apply the accounts, QOS, budgets and reservations
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: accounts
    __operation_per_host: true
