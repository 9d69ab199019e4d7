---
argument_specs:
  main:
    short_description: Upgrade Slurm on a cluster that is running jobs
    version_added: 0.2.0
    author: The hpcops.cluster maintainers
    description:
      - The playbook C(hpcops.cluster.upgrade) runs it once in each of its plays. Import that, and not the role.
      - It reads C(slurm_repository), C(slurm_package_names) and each host's other variables as the role C(slurm) does.
    options:
      upgrade_version:
        description: A release such as V(26.05), for its newest packages on offer, or a version such as V(26.05.3).
        type: raw
        required: true
      upgrade_batch_size:
        description: How many nodes or clients at a time, as a play's C(serial) takes it. Otherwise one, then a quarter.
        type: raw
      upgrade_timeout:
        description: The seconds that C(SlurmdTimeout) and C(SlurmctldTimeout) are raised to during the upgrade.
        type: int
        default: 3600
      upgrade_accept_losses:
        description: Go ahead though the new release loses jobs, drains, reservations or rows of the database.
        type: bool
        default: false
      upgrade_without_old_packages:
        description: Go ahead though the installed packages cannot be fetched, and so with no way back once they are replaced.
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
