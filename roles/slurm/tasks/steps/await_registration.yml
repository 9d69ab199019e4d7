---
- name: Check that the controller answers and the nodes have registered
  hpcops.cluster._slurm_registration_info:
    host: "{{ __slurm_primary_survey.host }}"
    nodes: "{{ __slurm_step.options.nodes }}"
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
