---
argument_specs:
  main:
    short_description: Restore a backup to the same hosts or to new hosts
    description:
      - Sets C(restore_result) to the backup's C(name), the C(next_job_id), and C(kept), each host's folder of replaced data.
    options:
      restore_confirm:
        description: Set this to the cluster's name to confirm the restore.
        type: str
        default: ""
      restore_from:
        description: A backup's name, or V(latest).
        type: str
        default: latest
      restore_parts:
        description: Any of V(database), V(state) and V(configuration), which has the keys and the stored files.
        type: raw
        default: [database, state, configuration]
      restore_allow:
        description: The safety checks to override. Any of V(jobs), V(munge_key), V(other_clusters) and V(database_in_use).
        type: raw
        default: []
      restore_abandon:
        description: Give up an unfinished restore, and return to what it replaced.
        type: bool
        default: false
      restore_job_id_gap:
        description: How many job ids to skip after the highest that is known.
        type: int
      backup_dir:
        description: The folder of the backups. C(~) is the home of the user who runs Ansible, or who logs in to O(backup_host).
        type: str
        default: ~/hpcops-backups
      backup_host:
        description: The host of the inventory that has O(backup_dir). Empty means the control node.
        type: str
        default: ""
      backup_work_dir:
        description: The temporary folder for archives on the controller and on the slurmdbd host.
        type: str
        default: /var/tmp
      backup_timeout:
        description: Seconds that the database's dump or load may take.
        type: int
        default: 86400
