---
- name: Close the month
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: close
    __operation_controller: "{{ ansible_play_batch[0] }}"
