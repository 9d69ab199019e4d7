---
__upgrade_primary: "{{ groups['slurm_controller'][0] }}"
