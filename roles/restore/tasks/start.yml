---
# A loop would go on after a daemon that has failed.
- name: Start {{ __restore_start.daemon }}
  hpcops.cluster._restore_host:
    step: start
    request: "{{ __restore_start }}"
  delegate_to: "{{ __restore_start.host }}"
  run_once: true
