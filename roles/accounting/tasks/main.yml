---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [accounting]
  run_once: true
  when: __slurm_plan is not defined

- name: Check the accounts, QOS and budgets
  hpcops.cluster._accounting_plan:
  register: __accounting_plan

- name: Preview the accounting changes against the planned slurm.conf
  ansible.builtin.include_tasks: preview.yml
  when: __accounting_previews | bool

- name: Apply the declared accounts, QOS, budgets and reservations
  when: not __accounting_previews | bool
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  vars:
    __accounting_has_database: >-
      {{ not __accounting_plan.database_may_be_missing or __accounting_existing.has_database | default(false) }}
  block:
    - name: Check whether there is a database to compare with
      hpcops.cluster.slurm_accounts_info:
      register: __accounting_existing
      failed_when: false
      when: __accounting_plan.database_may_be_missing

    - name: Report that there is no database yet
      ansible.builtin.debug:
        msg: >-
          The accounts, QOS and budgets cannot be compared until slurmdbd and slurmctld run.
          {{ __accounting_existing.msg | default('') }}
      when: not __accounting_has_database | bool

    - name: Set the accounts, users and QOS
      hpcops.cluster.slurm_accounts:
        accounts: "{{ __accounting_plan.accounts | default(omit, true) }}"
        qos: "{{ __accounting_plan.qos | default(omit, true) }}"
        timeout: "{{ [slurm_timeout | default(0) | int, 600] | max }}"
        purge: "{{ __accounting_plan.purge }}"
        prepare: "{{ __accounting_plan.database_may_be_missing }}"
      register: __accounting_accounts
      when:
        - __accounting_has_database | bool
        - __accounting_plan.accounts is truthy or __accounting_plan.qos is truthy

    - name: Set the budgets
      ansible.builtin.include_tasks: set_budgets.yml
      loop: "{{ __accounting_plan.budget_tasks }}"
      loop_control:
        loop_var: __accounting_task
        label: "{{ __accounting_task.budgets | length }} budgets with the same prices"
      when: __accounting_has_database | bool

    - name: Set the reservations
      hpcops.cluster._slurm_reservations:
        reservations: "{{ __accounting_plan.reservations }}"
        config_dir: "{{ slurm_config_dir | default('/etc/slurm') }}"
      when: __accounting_plan.reservations is not none

- name: List the drift (entries that are in Slurm's database but not in the inventory)
  ansible.builtin.debug:
    msg: "{{ (__accounting_drift | list)[:20] + (__accounting_more if __accounting_drift | length > 20 else []) }}"
  vars:
    __accounting_drift: >-
      {{ (__accounting_checked if __accounting_previews | bool else __accounting_accounts).drift | default([]) }}
    __accounting_more:
      - And {{ __accounting_drift | length - 20 }} more. The module slurm_accounts returns them all as drift.
  when: __accounting_drift is truthy
