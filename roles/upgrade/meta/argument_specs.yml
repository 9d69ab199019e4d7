---
argument_specs:
  main:
    short_description: Upgrade Slurm on a cluster that is running jobs
    version_added: 0.2.0
    author: The hpcops.cluster maintainers
    description:
      - The playbook C(hpcops.cluster.upgrade) runs it once in each of its plays. Import the playbook, not the role.
      - It reads C(slurm_repository), C(slurm_package_names) and each host's other variables as the role C(slurm) does.
    options:
      upgrade_version:
        description: A release such as V(26.05), for its newest available packages, or a version such as V(26.05.3).
        type: raw
        required: true
      upgrade_batch_size:
        description: The nodes or clients per batch, in the format of C(serial). The default is one, then a quarter.
        type: raw
      upgrade_timeout:
        description: The seconds that C(SlurmdTimeout) and C(SlurmctldTimeout) are raised to during the upgrade.
        type: int
        default: 3600
      upgrade_accept_losses:
        description: Proceed even if the new release loses jobs, drains, reservations or rows of the database.
        type: bool
        default: false
      upgrade_without_old_packages:
        description: Proceed even if the installed packages cannot be downloaded. A rollback is then impossible once they are replaced.
        type: bool
        default: false
      slurm_config_dir:
        description: The folder of Slurm's files.
        type: path
        default: /etc/slurm
      slurm_manage_packages:
        description: An upgrade is refused for a host whose packages are not managed.
        type: bool
        default: true
      slurm_manage_services:
        description: An upgrade is refused for a host whose services are not managed.
        type: bool
        default: true
      slurm_timeout:
        description: Seconds to wait for a command or a daemon. The database's conversion has no limit.
        type: int
        default: 120
