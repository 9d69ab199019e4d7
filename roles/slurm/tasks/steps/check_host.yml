---
- name: Compare the host with the new configuration
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: check
    files: "{{ lookup('ansible.builtin.file', __slurm_own_files) | string }}"
    installs_skipped: "{{ __slurm_own.installs_skipped }}"
  register: __slurm_checked
  when: inventory_hostname in __slurm_step.hosts

- name: Continue without the hosts that became unreachable
  ansible.builtin.meta: end_host
  when: __slurm_checked is unreachable
