---
# Each step's file repeats these two tasks. Before ansible-core 2.19, a file that is included by a variable's value
# cannot import another.
- name: Decide the next step, and run the controller's steps
  hpcops.cluster._operation:
    run: "{{ __operation_run }}"
    after: start
  register: __operation
  delegate_to: "{{ __operation_run.controller or inventory_hostname }}"
  run_once: "{{ __operation_is_shared }}"

- name: Go to the next step
  ansible.builtin.include_tasks: "{{ __operation.next }}.yml"
  when: inventory_hostname in __operation.active
  run_once: "{{ __operation.is_for_one_host }}"
