---
# maintenance_name: kernel-6.12  # required; nodes already updated under this name are skipped

# What to do on each drained node. Set at least one.
maintenance_tasks: ""
maintenance_reboot: false
maintenance_check_command: ""

# The maximum number of nodes out of service at once, including failed nodes: a number, or a percentage such as 10%.
maintenance_max_nodes: 1
# The run stops when more nodes than this have failed.
maintenance_max_failures: 0

# Seconds to wait for a node's jobs, for its reboot, and for slurmd and the check command.
maintenance_wait_timeout: 604800
maintenance_reboot_timeout: 1800
maintenance_check_timeout: 300

# The host that runs Slurm's commands, and the folder on that host for the progress files.
maintenance_controller: "{{ groups['slurm_controller'] | default([]) | first | default('') }}"
maintenance_state_dir: /var/lib/hpcops/maintenance

# Shared with the other roles:
# slurm_node_name: gpu01  # if the node name is not the host's short name
# slurm_hardware: {sockets: 2, cores_per_socket: 32, threads_per_core: 1, memory_mb: 512000}
# slurm_config_dir: /etc/slurm
# slurm_bin_dir: /opt/slurm/bin  # where Slurm's commands are not on PATH
# slurm_timeout: 60  # seconds to wait for each Slurm command
