---
- name: Check the host again after package installation
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: check
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
  register: __slurm_checked_again
  when: inventory_hostname in __slurm_step.hosts

- name: Continue without the hosts that became unreachable
  ansible.builtin.meta: end_host
  when: __slurm_checked_again is unreachable
