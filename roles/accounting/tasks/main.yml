---
- name: Check the accounts, QOS and budgets
  ansible.builtin.set_fact:
    __accounting_plan: "{{ __accounting_variables | hpcops.cluster._accounting_plan(ansible_check_mode) }}"

- name: See whether there is a database to compare with yet
  hpcops.cluster.slurm_accounts_info:
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
  register: __accounting_existing
  failed_when: false
  when: __accounting_plan.declared and __accounting_plan.pending

- name: Say that there is none
  ansible.builtin.debug:
    msg: >-
      The accounts, QOS and budgets cannot be compared until slurmdbd and slurmctld run.
      {{ __accounting_existing.msg | default('') }}
  when: __accounting_existing is not skipped and not __accounting_existing.has_database | default(false)

- name: Apply what is declared
  when: __accounting_existing is skipped or __accounting_existing.has_database | default(false)
  block:
    - name: Set the accounts, users and QOS
      hpcops.cluster.slurm_accounts:
        accounts: "{{ __accounting_plan.accounts | default(omit, true) }}"
        qos: "{{ __accounting_plan.qos | default(omit, true) }}"
        purge: "{{ slurm_accounts_purge | default(false) }}"
        prepare: "{{ __accounting_plan.pending }}"
        bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      when: __accounting_plan.accounts is truthy or __accounting_plan.qos is truthy

    - name: Set the budgets
      ansible.builtin.include_tasks: set_budgets.yml
      loop: "{{ __accounting_plan.budget_tasks }}"
      loop_control:
        loop_var: __accounting_task
        label: "{{ __accounting_task.budgets | length }} with the same prices"
