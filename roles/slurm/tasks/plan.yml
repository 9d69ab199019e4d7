---
- name: Refuse an inventory without a controller
  ansible.builtin.fail:
    msg: The group slurm_controller is empty. Put the host that runs slurmctld in it.
  run_once: true
  when: groups.get('slurm_controller', []) | length == 0

- name: Read the controller's release and the last known hardware
  hpcops.cluster._slurm_survey:
    primary: true
  register: __slurm_primary_survey
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Survey the host
  hpcops.cluster._slurm_survey:
  register: __slurm_survey

- name: Go on without the hosts that are off
  ansible.builtin.meta: end_host
  when: "'survey' not in __slurm_survey"

- name: Work out the configuration
  hpcops.cluster._slurm_plan:
  register: __slurm_plan
  run_once: true
