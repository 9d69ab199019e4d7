---
- name: Check that the inventory has a controller
  ansible.builtin.fail:
    msg: The group slurm_controller is empty. Put the host that runs slurmctld in it.
  run_once: true
  when: groups.get('slurm_controller', []) | length == 0

- name: Survey the primary controller
  ansible.builtin.import_tasks: survey_primary.yml

- name: Survey the host
  hpcops.cluster._slurm_survey:
  register: __slurm_survey

- name: Continue without the unreachable hosts
  ansible.builtin.meta: end_host
  when: "'survey' not in __slurm_survey"

- name: Compute the new configuration
  hpcops.cluster._slurm_plan:
  register: __slurm_plan
  run_once: true
