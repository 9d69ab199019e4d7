---
- name: Take this play's steps of the upgrade
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
    tasks_from: "{{ 'from_all_hosts' if __upgrade_play | default('') == 'check' else 'main' }}"
  vars:
    __operation_name: upgrade
    __operation_options: {play: "{{ __upgrade_play }}"}
