---
- name: Confirm the restore
  hpcops.cluster._restore_plan:
    stage: summary
  register: __restore_summary

- name: Store the result in restore_result
  ansible.builtin.set_fact:
    restore_result: "{{ __restore_summary.result }}"

- name: Report the restore
  ansible.builtin.debug:
    msg: "{{ __restore_summary.said }}"
