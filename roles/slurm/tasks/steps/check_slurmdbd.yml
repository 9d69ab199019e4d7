---
- name: Check slurmdbd
  ansible.builtin.import_role:
    name: hpcops.cluster.slurmdbd
    rolespec_validate: false
  vars:
    __slurmdbd_preview: true
  any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
