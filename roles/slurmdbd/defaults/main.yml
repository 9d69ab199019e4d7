---
# These variables have no default; the values are examples. meta/argument_specs.yml has the types.
# slurmdbd_config: {PurgeJobAfter: 24months, StorageHost: db.example.org}
# slurmdbd_password: "{{ vault_slurmdbd_password }}"

# The role also uses slurm_config_dir, slurm_bin_dir, slurm_timeout, slurm_manage_services, slurm_adopt and slurm_allow.
