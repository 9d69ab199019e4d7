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
      cray_partition:
        description: The system partition of a Cray XC, such as V(p0). An EX needs none.
        type: str
      cray_xthwinv_src:
        description: A file on the C(cray_admin) host with the output of C(xthwinv -X).
        type: path
      cray_xtcli_src:
        description: A file on the C(cray_admin) host with the output of C(xtcli status).
        type: path
      cray_hsm_hardware_src:
        description: A file on the C(cray_admin) host with HSM's hardware, as JSON.
        type: path
      cray_hsm_components_src:
        description: A file on the C(cray_admin) host with HSM's components, as JSON.
        type: path
      cray_bin_dir:
        description: The folder of Cray's commands, if they are not on E(PATH) or in the usual place.
        type: path
      cray_timeout:
        description: Seconds to wait for each of Cray's commands, 60 unless set.
        type: int
      moab_import_nodes:
        description:
          - Whether Moab's nodes and partitions go into slurm.conf.
          - Unless set, they do where there is no C(slurm_compute) host, no C(slurm_nodes) and no C(cray_admin) host.
        type: bool
      moab_nodes_src:
        description: A file on the C(moab_server) host with the output of C(checknode --xml ALL) or C(mdiag -n --xml).
        type: path
      moab_reservations_src:
        description: A file on the C(moab_server) host with the output of C(mdiag --xml -r).
        type: path
      moab_bin_dir:
        description: The folder of Moab's commands, if they are not on E(PATH) or in the usual place.
        type: path
      moab_timeout:
        description: Seconds to wait for each attempt at one of Moab's commands, 60 unless set.
        type: int
      moab_retries:
        description: Further attempts after a time-out or a cut-off reply, 2 unless set.
        type: int
