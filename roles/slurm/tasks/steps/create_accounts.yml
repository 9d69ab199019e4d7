---
- name: Check the accounts, QOS and budgets against the newly started slurmdbd
  ansible.builtin.include_tasks: check_accounts.yml
  when: __accounting_checked.awaits_database | default(false)

- name: Create the QOS and accounts that must exist first
  ansible.builtin.include_role:
    name: hpcops.cluster.accounting
    tasks_from: before_config
    apply:
      any_errors_fatal: true
      environment:
        SLURM_CONF: "{{ __slurm_step.options.slurm_conf }}"
  vars:
    slurm_cluster_name: "{{ __accounting_checked.cluster }}"
  when: inventory_hostname in __slurm_step.hosts and not __slurm_skips_accounts | default(false) | bool
