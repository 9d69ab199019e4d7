---
# A daemon that fails here is retried, and reported, after the controller has restarted.
- name: "{{ __slurm_step_name }}"
  hpcops.cluster._slurm_service:
    host: "{{ __slurm_survey.host }}"
    name: "{{ item.key }}"
    action: "{{ item.value }}"
  loop: "{{ __slurm_own.daemons | default({}) | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  register: __slurm_restarted
  failed_when: false
