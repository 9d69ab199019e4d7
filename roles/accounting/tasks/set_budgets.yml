---
- name: Find the prices of the ParallelCluster instance types
  ansible.builtin.include_tasks: fleet_prices.yml
  when: __accounting_task.needs_fleet_prices

- name: Set each budget's limit
  hpcops.cluster.slurm_budget:
    budgets: "{{ __accounting_task.budgets }}"
    padding: "{{ __accounting_task.options.padding }}"
    allow: "{{ __accounting_task.options.allow }}"
    unit: "{{ __accounting_task.options.unit | default(omit) }}"
    rates: "{{ __accounting_task.options.rates | default(omit) }}"
    fleet_config: "{{ __accounting_task.options.fleet_config | default(omit) }}"
    prices: "{{ __accounting_ec2.prices | default({}) | combine(__accounting_task.options.prices | default({})) }}"
  register: __accounting_budgets
