---
- name: Remove the files that are no longer needed
  hpcops.cluster._slurm_files:
    host: "{{ __slurm_survey.host }}"
    step: remove
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
    keep_programs: "{{ __slurm_own.keep_programs }}"
  when: inventory_hostname in __slurm_step.hosts
