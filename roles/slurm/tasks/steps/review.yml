---
- name: Check the change on the controller
  hpcops.cluster._slurm_controller:
    host: "{{ __slurm_primary_survey.host }}"
    step: stage
    plan: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/plan.json') | string }}"
    claim: "{{ __slurm_primary_survey.claim }}"
    own_gres: "{{ __slurm_step.options.own_gres }}"
    released: "{{ __accounting_checked.released | default([]) }}"
    found: "{{ __slurm_step.options.found }}"
  register: __slurm_review
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Report the required action
  ansible.builtin.debug:
    msg: "{{ __slurm_review.result.summary }}"
  run_once: true
  when: not __slurm_step.options.found.is_preview
