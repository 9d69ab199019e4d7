---
slurm_switch: spine/leaf1
