---
- name: Check that the retired nodes can be removed
  hpcops.cluster._slurm_retire:
    host: "{{ __slurm_primary_survey.host }}"
    step: review
    plan: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/plan.json') | string }}"
    own_gres: "{{ __slurm_step.options.own_gres }}"
    is_preview: "{{ __slurm_step.options.is_preview }}"
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
