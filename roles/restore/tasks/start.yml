---
# This file is included once per daemon, because a task loop would continue after a daemon fails.
- name: Start {{ __restore_start.daemon }}
  hpcops.cluster._restore_host:
    step: start
    request: "{{ __restore_start }}"
  delegate_to: "{{ __restore_start.host }}"
  run_once: true
