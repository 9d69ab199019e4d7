---
- name: Read the controller's release and the last known hardware
  hpcops.cluster._slurm_survey:
    primary: true
  register: __slurm_primary_survey
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
