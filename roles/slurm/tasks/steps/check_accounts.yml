---
- name: Check the accounts, QOS and budgets
  hpcops.cluster._accounting_plan:
  any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
