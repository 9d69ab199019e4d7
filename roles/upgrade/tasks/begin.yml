---
- name: Survey the primary controller
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
    tasks_from: survey_primary
    rolespec_validate: false
  vars:
    __slurm_operation: upgrade

- name: Read the saved progress, check the upgrade path, and take the cluster's lock
  hpcops.cluster._upgrade_next:
    phase: begin
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true
