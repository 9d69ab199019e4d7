---
# The next task decides how to handle a failed or unreachable host.
- name: "{{ __upgrade_next.step.title }}"
  hpcops.cluster._upgrade_step:
    action: "{{ __upgrade_next.step.action or __upgrade_next.step.key }}"
  when: inventory_hostname in __upgrade_next.step.hosts
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true

- name: Record the upgrade's progress
  hpcops.cluster._upgrade_next:
    phase: "{{ __upgrade_phase }}"
    taken: "{{ __upgrade_next.step }}"
  register: __upgrade_next
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true

- name: Run the next upgrade step
  ansible.builtin.include_tasks: "{{ __upgrade_next.tasks }}.yml"
  when: __upgrade_next.step | length > 0
