---
- name: Remove the retired host's daemons and keys
  hpcops.cluster._slurm_retire:
    host: "{{ __slurm_survey.host }}"
    step: clear
    paths: "{{ __slurm_step.options.paths }}"
    state_dir: "{{ __slurm_step.options.state_dir }}"
    spool_dir: "{{ __slurm_step.options.spool_dir }}"
  register: __slurm_retired
  when: inventory_hostname in __slurm_step.hosts

- name: Continue without the hosts that became unreachable
  ansible.builtin.meta: end_host
  when: __slurm_retired is unreachable
