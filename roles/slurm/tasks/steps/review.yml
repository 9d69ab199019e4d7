---
- name: Check the change on the controller
  hpcops.cluster._slurm_controller:
    host: "{{ __slurm_primary_survey.host }}"
    step: stage
    plan: "{{ __slurm_plan.plan }}"
    own_gres: "{{ __slurm_step.options.own_gres }}"
  register: __slurm_review
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Report the required action
  ansible.builtin.debug:
    msg: "{{ __slurm_review.result.summary }}"
  run_once: true
