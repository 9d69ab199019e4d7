---
- name: "{{ __slurm_step_name }}"
  hpcops.cluster._slurm_ssh:
    host: "{{ __slurm_survey.host }}"
    step: "{{ __slurm_step.options.step }}"
    restrict: "{{ __slurm_own.restrict }}"
    users: "{{ __slurm_own.users }}"
    package: "{{ slurm_package_names.pam_slurm_adopt | default('') }}"
    repository: "{{ slurm_repository | default(omit, true) }}"
  any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
