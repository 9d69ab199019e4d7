---
# The folder of the backups, and the host of the inventory that has it. Empty is the control node.
backup_dir: ~/hpcops-backups
backup_host: ""
# How many of this cluster's backups stay. 0 keeps all.
backup_keep: 7

# On the controller and on slurmdbd's host: where the compressed files wait, and the seconds that a dump may take.
backup_work_dir: /var/tmp
backup_timeout: 86400

# It also follows slurm_config_dir, slurm_bin_dir, slurm_timeout, slurm_manage_packages, slurm_usage_store,
# maintenance_state_dir and report_dir.
