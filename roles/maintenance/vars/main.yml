---
__maintenance_config_dir: >-
  {{ hostvars[maintenance_controller].slurm_config_dir | default(slurm_config_dir, true) | default('/etc/slurm', true) }}
__maintenance_task_files:
  - "{{ [inventory_dir | default('.', true), maintenance_tasks] | path_join | realpath }}"
  - "{{ maintenance_tasks | realpath }}"
