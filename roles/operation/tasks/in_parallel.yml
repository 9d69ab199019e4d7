---
# The operation decides what a failed or unreachable host means.
- name: "{{ __operation.title }}"
  hpcops.cluster._step:
    file: "{{ __operation.file }}"
    call: "{{ __operation.hosts[inventory_hostname] }}"
  when: inventory_hostname in __operation.hosts
  no_log: "{{ __operation.is_secret }}"
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true

- name: Continue the operation
  ansible.builtin.import_tasks: main.yml
  vars:
    __operation_after: in_parallel
