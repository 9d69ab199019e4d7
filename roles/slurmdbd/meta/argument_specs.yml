---
argument_specs:
  main:
    short_description: Configure slurmdbd and its database
    description:
      - The role C(hpcops.cluster.slurm) installs the packages and munge, and then runs this on the C(slurm_database)
        hosts. It also uses that role's C(slurm_config_dir), C(slurm_bin_dir), C(slurm_timeout),
        C(slurm_manage_services), C(slurm_adopt) and C(slurm_allow).
    author: The hpcops.cluster maintainers
    options:
      slurmdbd_config:
        description:
          - Keys of slurmdbd.conf that override the defaults. Null removes a key.
          - With a C(StorageHost) other than V(localhost), no MariaDB is installed or changed.
        type: dict
      slurmdbd_password:
        description: The database password; keep it in Vault. A MariaDB on the same host needs none.
        type: str
