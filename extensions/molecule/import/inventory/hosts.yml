---
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_config_dir: "{{ inventory_dir }}/../etc"
    slurm_bin_dir: "{{ inventory_dir }}/../../../../tests/mocks/slurm/bin"

slurm_controller:
  hosts:
    head:
