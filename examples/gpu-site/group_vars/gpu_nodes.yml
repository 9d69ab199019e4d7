---
slurm_restrict_ssh: true
slurm_ssh_users: ["%adm"]

# Without this, the hardware is discovered.
slurm_hardware:
  sockets: 2
  cores_per_socket: 32
  threads_per_core: 1
  memory_mb: 1031000
  gres: [{name: gpu, type: h100, count: 8, file: "/dev/nvidia[0-7]"}]
