---
- name: Start or resume the upgrade
  ansible.builtin.include_tasks: begin.yml
  when: __upgrade_phase == 'check'

- name: Choose the first upgrade step of this play
  hpcops.cluster._upgrade_next:
    phase: "{{ __upgrade_phase }}"
  register: __upgrade_next
  run_once: true

# Each step includes the next step, because the choice of the next step depends on the result.
- name: Run the first upgrade step of this play
  ansible.builtin.include_tasks: "{{ __upgrade_next.tasks }}.yml"
  when: __upgrade_next.step | length > 0

- name: Finish the upgrade and report the result
  ansible.builtin.include_tasks: end.yml
  when: __upgrade_phase == 'end'
