---
- name: Summarize the run
  hpcops.cluster._operation:
    name: "{{ __operation_name }}"
    controller: "{{ __operation_host }}"
    after: end
  register: __operation
  run_once: "{{ __operation_is_shared }}"
