---
# The others have no value unless the site gives one; meta/argument_specs.yml lists them all.
slurm_config_dir: /etc/slurm
slurm_manage_packages: true
slurm_manage_services: true
slurm_adopt: false
slurm_timeout: 120
