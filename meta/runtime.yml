---
requires_ansible: ">=2.16.0"
action_groups:
  # The modules that take bin_dir for Slurm's commands.
  slurm:
    - _slurm_backup_info
    - _slurm_maintenance
    - _slurm_reservations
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
    _accounting_info: {action_plugin: ansible.legacy.normal}
    _slurm_backup_info: {action_plugin: ansible.legacy.normal}
    _slurm_controller: {action_plugin: ansible.legacy.normal}
    _slurm_files: {action_plugin: ansible.legacy.normal}
    _slurm_host: {action_plugin: ansible.legacy.normal}
    _slurm_host_info: {action_plugin: ansible.legacy.normal}
    _slurm_network_info: {action_plugin: ansible.legacy.normal}
    _slurm_own_files_info: {action_plugin: ansible.legacy.normal}
    _slurm_packages: {action_plugin: ansible.legacy.normal}
    _slurm_registration_info: {action_plugin: ansible.legacy.normal}
    _slurm_reservations: {action_plugin: ansible.legacy.normal}
    _slurm_retire: {action_plugin: ansible.legacy.normal}
    _slurm_service: {action_plugin: ansible.legacy.normal}
    _slurmdbd: {action_plugin: ansible.legacy.normal}
    _upgrade_host: {action_plugin: ansible.legacy.normal}
    _upgrade_progress: {action_plugin: ansible.legacy.normal}
