---
- name: Put the previous files back
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: restore
    files: "{{ __slurm_plan.plan.files }}"
    previous: "{{ __slurm_step.options.previous | combine(__slurm_checked.result.own_files) }}"
    action: "{{ __slurm_step.options.action }}"
  register: __slurm_restored
  failed_when: false
  when: inventory_hostname in __slurm_step.hosts
