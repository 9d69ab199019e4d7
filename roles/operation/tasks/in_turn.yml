---
- name: Make the calls one after another
  ansible.builtin.import_tasks: calls.yml

- name: Continue the operation
  ansible.builtin.import_tasks: main.yml
  vars:
    __operation_after: in_turn
