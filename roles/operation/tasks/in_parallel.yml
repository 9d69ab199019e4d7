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

- name: Decide the next step, and run the controller's steps
  hpcops.cluster._operation:
    run: "{{ __operation_run }}"
    after: in_parallel
  register: __operation
  delegate_to: "{{ __operation_run.controller or inventory_hostname }}"
  run_once: "{{ __operation_is_shared }}"

- name: Go to the next step
  ansible.builtin.include_tasks: "{{ __operation.next }}.yml"
  when: inventory_hostname in __operation.active
  run_once: "{{ __operation.is_for_one_host }}"
