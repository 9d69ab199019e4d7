---
- name: Put the previous files back
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: restore
    files: "{{ __slurm_plan.plan.files }}"
    previous: "{{ __slurm_step.options.previous | combine(__slurm_checked.result.own_files) }}"
    restart_all: "{{ __slurm_step.options.restart_all }}"
  register: __slurm_restored
  when: inventory_hostname in __slurm_step.hosts

- name: Bring the other daemons back onto them
  hpcops.cluster._slurm_service:
    host: "{{ __slurm_survey.host }}"
    name: "{{ item.key }}"
    action: "{{ item.value }}"
  loop: "{{ __slurm_restored.result.daemons | default({}) | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
