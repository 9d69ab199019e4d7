---
requires_ansible: ">=2.16.0"
action_groups:
  # The modules that take bin_dir for Slurm's commands.
  slurm:
    - hardware_facts
    - slurm_accounts
    - slurm_accounts_info
    - slurm_bill
    - slurm_budget
    - slurm_budget_info
    - slurm_config_info
    - slurm_facts
    - slurm_node
    - slurm_reservation
    - slurm_usage_info
    - slurm_verify
plugin_routing:
  # Each names the action that it would get anyway. Without that, ansible-core 2.16 looks for a network action named
  # after what stands before the first underscore, and warns that the empty name is not valid.
  modules:
    _accounts_step: {action_plugin: ansible.legacy.normal}
    _backup_step: {action_plugin: ansible.legacy.normal}
    _file_step: {action_plugin: ansible.legacy.normal}
    _lock_step: {action_plugin: ansible.legacy.normal}
    _site_step: {action_plugin: ansible.legacy.normal}
    _report_info: {action_plugin: ansible.legacy.normal}
    _report_publish: {action_plugin: ansible.legacy.normal}
    _slurm_maintenance: {action_plugin: ansible.legacy.normal}
    _slurm_own_files_info: {action_plugin: ansible.legacy.normal}
    _upgrade_step: {action_plugin: ansible.legacy.normal}
