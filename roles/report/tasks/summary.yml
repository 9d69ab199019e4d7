---
- name: Show the result, and fail if some data could not be read
  ansible.builtin.assert:
    that: __report_written.summary.complete
    success_msg: "{{ __report_written.outcome }}"
    fail_msg: "{{ __report_written.outcome }}"
  run_once: true
