---
- name: Write the configuration files
  hpcops.cluster._slurm_files:
    host: "{{ __slurm_survey.host }}"
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
    shown: "{{ __slurm_own.shown | default([]) }}"
  register: __slurm_files
  when: inventory_hostname in __slurm_step.hosts

- name: Continue without the hosts that became unreachable
  ansible.builtin.meta: end_host
  when: __slurm_files is unreachable
