---
- name: Clear the prices from an earlier check
  ansible.builtin.set_fact:
    __accounting_prices: {}

- name: Find the prices of the ParallelCluster instance types
  ansible.builtin.include_tasks: fleet_prices.yml
  loop: "{{ __accounting_checked.budget_tasks }}"
  loop_control:
    loop_var: __accounting_task
    index_var: __accounting_position
    label: "{{ __accounting_task.budgets | length }} budgets with the same prices"
  when: __accounting_task.needs_fleet_prices

- name: Check the accounts, QOS and budgets with the instance prices
  hpcops.cluster._accounting_check:
    preview: "{{ __accounting_is_preview | default(false) }}"
    fleet_prices: "{{ __accounting_prices }}"
  register: __accounting_checked
