---
- name: Configure slurmdbd
  ansible.builtin.include_role:
    name: hpcops.cluster.slurmdbd
    apply:
      any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
