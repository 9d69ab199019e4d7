---
- name: Begin
  ansible.builtin.include_tasks: begin.yml
  when: __upgrade_phase == 'check'

- name: Decide the first step
  hpcops.cluster._upgrade_next:
    phase: "{{ __upgrade_phase }}"
  register: __upgrade_next
  run_once: true

# Each step includes the next, since that depends on its outcome.
- name: Take it
  ansible.builtin.include_tasks: "{{ __upgrade_next.tasks }}.yml"
  when: __upgrade_next.step | length > 0

- name: End
  ansible.builtin.include_tasks: end.yml
  when: __upgrade_phase == 'end'
