---
- name: Decide the next step, and run the controller's steps
  hpcops.cluster._operation:
    name: "{{ __operation_name }}"
    options: "{{ __operation_options | default({}) }}"
    controller: "{{ __operation_host }}"
    after: "{{ __operation_after | default('start') }}"
  register: __operation
  delegate_to: "{{ __operation_host or inventory_hostname }}"
  run_once: "{{ __operation_is_shared }}"
