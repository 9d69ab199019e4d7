---
# The cluster's name. Nothing is restored without it.
restore_confirm: ""
# A backup's name.
restore_from: latest
restore_parts: [database, state, configuration]
# The refusals to go on through: jobs, munge_key, other_clusters.
restore_allow: []
# How many job ids to skip after the highest that is known. Unset is 10,000 and twice the busiest day for each day since.
# restore_job_id_gap: 500000

# As in the role backup.
# backup_dir: ~/hpcops-backups
# backup_host: ""
# backup_work_dir: /var/tmp
# backup_timeout: 86400

# A bare host is installed by the variables of the role slurm.
