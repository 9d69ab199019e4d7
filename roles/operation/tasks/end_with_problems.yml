---
- name: Summarize the run
  ansible.builtin.import_tasks: end.yml

- name: Fail the hosts that need attention
  ansible.builtin.fail:
    msg: "{{ __operation.failures[inventory_hostname] }}"
  when: inventory_hostname in __operation.failures

- name: Continue without the unreachable hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname in __operation.unreached
