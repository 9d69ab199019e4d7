---
- name: Read the previous files
  hpcops.cluster._slurm_controller:
    host: "{{ __slurm_primary_survey.host }}"
    step: previous
    plan: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/plan.json') | string }}"
    claim: "{{ __slurm_primary_survey.claim }}"
  register: __slurm_previous
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
  no_log: true

- name: Restore the previous files
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: restore
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
    previous: "{{ __slurm_previous.result | to_json }}"
    run: "{{ __slurm_plan.folder | basename }}"
    action: "{{ __slurm_step.options.action }}"
  register: __slurm_restored
  failed_when: false
  when: inventory_hostname in __slurm_step.hosts
