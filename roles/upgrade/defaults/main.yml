---
# A variable that is commented out has no default here, and the value is an example.
# upgrade_version: "26.05"
# upgrade_batch_size: 50  # the playbook takes one host, and then a quarter at a time

# The seconds that SlurmdTimeout and SlurmctldTimeout are raised to.
upgrade_timeout: 3600
# For one run: proceed even if the rehearsal loses data, or if the installed packages cannot be downloaded again.
upgrade_accept_losses: false
upgrade_without_old_packages: false

# As for the role slurm.
slurm_config_dir: /etc/slurm # noqa: var-naming[no-role-prefix]
slurm_manage_packages: true # noqa: var-naming[no-role-prefix]
slurm_manage_services: true # noqa: var-naming[no-role-prefix]
slurm_timeout: 120 # noqa: var-naming[no-role-prefix]
