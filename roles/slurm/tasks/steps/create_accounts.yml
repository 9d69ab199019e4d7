---
- name: Create the QOS and accounts that must exist first
  ansible.builtin.include_role:
    name: hpcops.cluster.accounting
    tasks_from: before_config
    apply:
      any_errors_fatal: true
      environment:
        SLURM_CONF: "{{ __slurm_step.options.slurm_conf }}"
  when: inventory_hostname in __slurm_step.hosts
