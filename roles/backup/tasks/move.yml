---
- name: Transfer each archive piece through the control node
  hpcops.cluster._backup_copy:
    direction: "{{ item.direction }}"
    remote: "{{ item.remote }}"
    local: "{{ item.local }}"
  loop: "{{ __backup_moving }}"
  loop_control:
    label: "{{ item.remote }}"
  delegate_to: "{{ item.host }}"
  run_once: true
