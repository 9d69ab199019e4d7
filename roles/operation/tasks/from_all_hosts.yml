---
# For an operation whose first task on other hosts is a step in parallel. This saves an include on every host.
- name: Decide the next step, and run the controller's steps
  hpcops.cluster._operation:
    run: "{{ __operation_run }}"
    after: start
  register: __operation
  delegate_to: "{{ __operation_run.controller or inventory_hostname }}"
  run_once: "{{ __operation_is_shared }}"

- name: Run the first step
  ansible.builtin.import_tasks: in_parallel.yml
