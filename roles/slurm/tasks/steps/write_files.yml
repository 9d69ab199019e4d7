---
# During a change, a host that fails stays in the play to be rolled back, and the run fails at its end.
- name: Write the host's files
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: write
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
    action: "{{ __slurm_step.options.action }}"
    run: "{{ __slurm_plan.folder | basename if __slurm_step.options.may_be_undone else '' }}"
    shown: "{{ __slurm_own.shown | default([]) }}"
  register: __slurm_written
  ignore_errors: "{{ __slurm_review.result.pending }}" # noqa: ignore-errors
  when: inventory_hostname in __slurm_step.hosts

- name: Continue without the hosts that became unreachable
  ansible.builtin.meta: end_host
  when: __slurm_written is unreachable
