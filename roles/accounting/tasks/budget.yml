---
- name: Check the budget
  ansible.builtin.set_fact:
    __accounting_plan: "{{ __accounting_variables | hpcops.cluster._accounting_plan(only=accounting_budget) }}"

- name: Set the budget
  ansible.builtin.include_tasks: set_budgets.yml
  vars:
    __accounting_task: "{{ __accounting_plan.budget_tasks[0] }}"

- name: Show the budget
  ansible.builtin.debug:
    msg: "{{ __accounting_budgets.budgets[0] }}"

- name: Say that the inventory has its own
  ansible.builtin.debug:
    msg: The inventory also gives this account a budget. Change it there too, or the next site.yml puts it back.
  when: __accounting_plan.overridden
