---
- name: "{{ __slurm_step_name }}"
  hpcops.cluster._slurm_controller:
    host: "{{ __slurm_primary_survey.host }}"
    step: "{{ __slurm_step.options.step }}"
    plan: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/plan.json') | string }}"
    claim: "{{ __slurm_primary_survey.claim }}"
    own_gres: "{{ __slurm_step.options.own_gres }}"
    released: "{{ __accounting_checked.released | default([]) }}"
    found: "{{ __slurm_step.options.found }}"
  register: __slurm_outcome
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
