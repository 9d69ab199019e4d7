---
slurm_switch: spine/leaf2
