---
# Set this to the cluster's name to confirm the restore.
restore_confirm: ""
# A backup's name.
restore_from: latest
restore_parts: [database, state, configuration]
# The safety checks to override: jobs, munge_key, other_clusters, database_in_use.
restore_allow: []
# Give up an unfinished restore, and return to what it replaced.
restore_abandon: false
# Job ids to skip after the highest known id. Default: 10,000 plus twice the busiest day's jobs for each day since.
# restore_job_id_gap: 500000

# As in the role backup.
# backup_dir: ~/hpcops-backups
# backup_host: ""
# backup_work_dir: /var/tmp
# backup_timeout: 86400

# A host without Slurm is installed according to the slurm role's variables.
