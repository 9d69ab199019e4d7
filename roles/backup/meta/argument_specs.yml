---
argument_specs:
  main:
    short_description: Back up the database, the state, the configuration and the keys of a running cluster
    description:
      - Sets C(backup_result) to the backup's C(name), C(path), C(host) and C(bytes). C(pruned) lists deleted backups.
    options:
      backup_dir:
        description: The folder of the backups. C(~) is the home of the user who runs Ansible, or who logs in to O(backup_host).
        type: str
        default: ~/hpcops-backups
      backup_host:
        description: The host of the inventory that has O(backup_dir). Empty means the control node.
        type: str
        default: ""
      backup_keep:
        description: How many of this cluster's backups to keep after a new backup is verified. V(0) keeps all.
        type: int
        default: 7
      backup_work_dir:
        description: The temporary folder for archives on the controller and on the slurmdbd host.
        type: str
        default: /var/tmp
      backup_timeout:
        description: Seconds that the database's dump may take.
        type: int
        default: 86400
