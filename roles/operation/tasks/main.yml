---
- name: Advance the operation
  ansible.builtin.import_tasks: advance.yml

# Each step includes the next, because the choice of the next step depends on the result.
- name: Go to the next step
  ansible.builtin.include_tasks: "{{ __operation.next }}.yml"
  when: inventory_hostname in __operation.active
