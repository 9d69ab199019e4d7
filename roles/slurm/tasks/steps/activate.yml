---
- name: "{{ __slurm_step_name }}"
  hpcops.cluster._slurm_controller:
    host: "{{ __slurm_primary_survey.host }}"
    step: "{{ __slurm_step.options.step }}"
    action: "{{ __slurm_step.options.action }}"
    plan: "{{ __slurm_plan.plan }}"
    own_gres: "{{ __slurm_step.options.own_gres }}"
  register: __slurm_outcome
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
