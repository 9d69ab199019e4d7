---
# When site.yml skips the configuration, this file runs the survey and the checks that the accounts need.
- name: Survey the primary controller
  ansible.builtin.import_tasks: survey_primary.yml
  vars:
    __slurm_operation: accounts

- name: Check the accounts, QOS and budgets against the current slurm.conf
  ansible.builtin.import_tasks: steps/check_accounts.yml
