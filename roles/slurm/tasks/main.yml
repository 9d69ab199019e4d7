---
- name: Survey the hosts, check the change, and apply it
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
    tasks_from: from_all_hosts
  vars:
    __operation_name: "{{ __slurm_operation | default('site') }}"
    __operation_options: "{{ __slurm_options | default({}) }}"
