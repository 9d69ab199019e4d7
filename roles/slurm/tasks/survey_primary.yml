---
- name: Check for other runs, and survey the primary controller
  hpcops.cluster._slurm_survey:
    operation: "{{ __slurm_operation | default('site') }}"
  register: __slurm_primary_survey
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
