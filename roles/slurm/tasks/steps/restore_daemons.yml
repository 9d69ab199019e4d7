---
- name: Restart the other daemons with the previous configuration
  hpcops.cluster._slurm_service:
    host: "{{ __slurm_survey.host }}"
    name: "{{ item.key }}"
    action: "{{ item.value }}"
  loop: "{{ __slurm_restored.result.daemons | default({}) | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  register: __slurm_daemons_restored
  failed_when: false
