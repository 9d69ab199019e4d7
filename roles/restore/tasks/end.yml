---
- name: Clear the hosts, and release the lock
  hpcops.cluster._restore_host:
    step: end
    request: "{{ item }}"
  loop: "{{ __restore_checked.ends }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
