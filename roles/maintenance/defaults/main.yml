---
maintenance_tasks: ""
maintenance_reboot: false
maintenance_check_command: ""
maintenance_max_nodes: 1
maintenance_max_failures: 0
maintenance_wait_timeout: 604800
maintenance_reboot_timeout: 1800
maintenance_check_timeout: 300
maintenance_controller: "{{ groups['slurm_controller'] | default([]) | first | default('') }}"
maintenance_state_dir: /var/lib/hpcops/maintenance
