---
# For a run of site.yml that leaves the configuration out: what the accounts need of the plan and the review.
- name: Survey the primary controller
  ansible.builtin.import_tasks: survey_primary.yml
  vars:
    __slurm_operation: accounts

- name: Check the accounts, QOS and budgets against the slurm.conf in place
  ansible.builtin.import_tasks: steps/check_accounts.yml
