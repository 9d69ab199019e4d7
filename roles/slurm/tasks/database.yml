---
- name: Configure slurmdbd
  ansible.builtin.include_role:
    name: hpcops.cluster.slurmdbd
  when: "'slurm_database' in group_names"

- name: Create the QOS and accounts that must exist first
  ansible.builtin.include_role:
    name: hpcops.cluster.accounting
    tasks_from: before_config
    apply:
      environment:
        SLURM_CONF: "{{ __slurm_stage.staged_conf }}"
  when:
    - inventory_hostname == __slurm_primary and slurm_manage_services | bool
    - __slurm_stage.pending and not ansible_check_mode
