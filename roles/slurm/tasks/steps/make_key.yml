---
- name: Generate a munge key if the primary controller has none
  hpcops.cluster._munge_key:
    host: "{{ __slurm_primary_survey.host }}"
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
