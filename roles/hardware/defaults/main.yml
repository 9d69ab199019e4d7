---
# None has a default here; the values are examples. meta/argument_specs.yml has the types.

# On a host of slurm_compute.
# slurm_hardware: {sockets: 2, cores_per_socket: 32, threads_per_core: 1, memory_mb: 512000}
# slurm_bin_dir: /opt/slurm/bin

# On the host of cray_admin. A file takes the place of its command.
# cray_partition: p0
# cray_xthwinv_src: /root/xthwinv.xml
# cray_xtcli_src: /root/xtcli.txt
# cray_hsm_hardware_src: /root/hardware.json
# cray_hsm_components_src: /root/components.json
# cray_bin_dir: /opt/cray/hss/default/bin
# cray_timeout: 60

# On the host of moab_server.
# moab_import_nodes: true
# moab_nodes_src: /root/nodes.xml
# moab_reservations_src: /root/reservations.xml
# moab_bin_dir: /opt/moab/bin
# moab_timeout: 60
# moab_retries: 2
