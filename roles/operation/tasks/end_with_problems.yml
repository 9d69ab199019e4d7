---
- name: Summarize the run
  hpcops.cluster._operation:
    run: "{{ __operation_run }}"
    after: end
  register: __operation
  run_once: "{{ __operation_is_shared }}"

- name: Fail the hosts that need attention
  ansible.builtin.fail:
    msg: "{{ __operation.failures[inventory_hostname] }}"
  when: inventory_hostname in __operation.failures

- name: Continue without the unreachable hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname in __operation.unreached
