---
- name: Check the accounts, QOS and budgets
  hpcops.cluster._accounting_check:
  register: __accounting_checked
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  any_errors_fatal: true
  ignore_unreachable: false

- name: Check the budgets with the ParallelCluster instance prices
  ansible.builtin.include_role:
    name: hpcops.cluster.accounting
    tasks_from: check_fleet
    apply:
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      any_errors_fatal: true
      ignore_unreachable: false
  run_once: true
  when: __accounting_checked.budget_tasks is defined
