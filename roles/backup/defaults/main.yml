---
# The backup folder, and the inventory host that holds it. An empty backup_host means the control node.
backup_dir: ~/hpcops-backups
backup_host: ""
# How many of this cluster's backups to keep. 0 keeps all.
backup_keep: 7

# The temporary folder for archives on the controller and the slurmdbd host, and the dump's timeout in seconds.
backup_work_dir: /var/tmp
backup_timeout: 86400

# The role also uses slurm_config_dir, slurm_bin_dir, slurm_timeout, slurm_manage_packages, slurm_usage_store,
# maintenance_state_dir and report_dir.
