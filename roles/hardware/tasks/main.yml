---
# A node that is off or broken does not fail the run: the role slurm falls back on its last known hardware.
- name: Discover the hardware, or read the nodes that Cray or Moab knows
  hpcops.cluster._step:
    name: hardware
  register: __hardware_found
  any_errors_fatal: true
  ignore_unreachable: true
