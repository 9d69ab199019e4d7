---
requires_ansible: ">=2.16.0"
plugin_routing:
  # Each names the action that it would get anyway. Without that, ansible-core 2.16 looks for a network action named
  # after what stands before the first underscore, and warns that the empty name is not valid.
  modules:
    _munge_key: {action_plugin: ansible.legacy.normal}
    _slurm_controller: {action_plugin: ansible.legacy.normal}
    _slurm_host: {action_plugin: ansible.legacy.normal}
    _slurm_host_info: {action_plugin: ansible.legacy.normal}
    _slurm_maintenance: {action_plugin: ansible.legacy.normal}
    _slurm_network_info: {action_plugin: ansible.legacy.normal}
    _slurm_own_files_info: {action_plugin: ansible.legacy.normal}
    _slurm_packages: {action_plugin: ansible.legacy.normal}
    _slurm_service: {action_plugin: ansible.legacy.normal}
    _slurmdbd: {action_plugin: ansible.legacy.normal}
