---
- name: Take this play's steps of the upgrade
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: upgrade
    __operation_options: {play: "{{ __upgrade_play }}"}
