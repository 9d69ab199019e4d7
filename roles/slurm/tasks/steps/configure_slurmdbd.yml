---
- name: Configure slurmdbd
  ansible.builtin.include_role:
    name: hpcops.cluster.slurmdbd
    apply:
      any_errors_fatal: true
  when: __slurm_takes_step | bool
