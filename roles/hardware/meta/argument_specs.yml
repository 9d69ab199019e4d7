---
argument_specs:
  main:
    short_description: Find out each node's hardware
    description:
      - Discovers the hardware of the C(slurm_compute) hosts, and reads the nodes that a C(cray_admin) or
        C(moab_server) host knows. The role C(hpcops.cluster.slurm) writes its configuration from the results.
    author: The hpcops.cluster maintainers
    options:
      slurm_hardware:
        description: A node record without C(name). It wins over discovery, and needs no connection.
        type: dict
      slurm_bin_dir:
        description: The folder of Slurm's commands, if they are not on E(PATH).
        type: path
