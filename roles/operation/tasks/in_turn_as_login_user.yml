---
- name: Make the calls one after another, without become
  ansible.builtin.import_tasks: calls.yml
  become: false

- name: Continue the operation
  ansible.builtin.import_tasks: main.yml
  vars:
    __operation_after: in_turn
