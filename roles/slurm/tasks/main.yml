---
# A host that is off is named at the end. The tasks that need the primary controller turn ignore_unreachable off.
- name: Survey the hosts and plan
  ansible.builtin.import_tasks: plan.yml
  ignore_unreachable: true

- name: Carry out the plan
  ansible.builtin.include_tasks:
    file: phase.yml
    apply:
      ignore_unreachable: true
  loop: "{{ __slurm_plan.scope.phases if inventory_hostname in __slurm_plan.scope.hosts else [] }}"
  loop_control:
    loop_var: __slurm_phase

- name: Name the hosts that were not reached
  hpcops.cluster._slurm_steps:
    phase: end
  run_once: true
