---
argument_specs:
  main:
    short_description: Back up the database, the state, the configuration and the keys of a running cluster
    description:
      - Leaves C(backup_result) with the backup's C(name), C(path), C(host) and C(bytes), and the names C(pruned).
    options:
      backup_dir:
        description: The folder of the backups. C(~) is the home of the user who runs Ansible, or who logs in to O(backup_host).
        type: str
        default: ~/hpcops-backups
      backup_host:
        description: The host of the inventory that has O(backup_dir). Empty is the control node.
        type: str
        default: ""
      backup_keep:
        description: How many of this cluster's backups stay once a new one is verified. V(0) keeps all.
        type: int
        default: 7
      backup_work_dir:
        description: Where the compressed files wait on the controller and on slurmdbd's host.
        type: str
        default: /var/tmp
      backup_timeout:
        description: Seconds that the database's dump may take.
        type: int
        default: 86400
