---
- name: Summarize the run
  hpcops.cluster._operation:
    run: "{{ __operation_run }}"
    after: end
  register: __operation
  run_once: "{{ __operation_is_shared }}"
