---
# This fails if the lock has expired and another run has taken it.
- name: Take or renew the cluster's lock
  hpcops.cluster._operation:
    name: restore
    step: begin
    extra_lease: "{{ __restore_checked.extra_lease }}"
  delegate_to: "{{ __restore_wanted.primary }}"
