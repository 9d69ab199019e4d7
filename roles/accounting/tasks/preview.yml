---
- name: Compare the accounts, QOS and budgets with the database
  hpcops.cluster._accounting_check:
    preview: true
  register: __accounting_checked
  delegate_to: "{{ groups['slurm_controller'][0] }}"

- name: Compare the budgets with the database, using the instance prices
  ansible.builtin.include_tasks:
    file: check_fleet.yml
    apply:
      delegate_to: "{{ groups['slurm_controller'][0] }}"
  vars:
    __accounting_is_preview: true
  when: __accounting_checked.budget_tasks is defined
