---
# During a change, a host that fails stays in the play to be rolled back, and the run fails at its end.
- name: "{{ __slurm_step_name }}"
  hpcops.cluster._slurm_service:
    host: "{{ __slurm_survey.host }}"
    name: "{{ item.key }}"
    action: "{{ item.value }}"
  loop: "{{ __slurm_own.daemons | default({}) | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  register: __slurm_managed
  ignore_errors: "{{ __slurm_review.result.pending }}" # noqa: ignore-errors
