---
slurm_hardware: {sockets: 2, cores_per_socket: 48, threads_per_core: 2, memory_mb: 386000}
