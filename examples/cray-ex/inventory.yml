---
# A Cray EX with CPU and GPU nodes, a management node and a login node.
# The replies in captures/ are constructed: no real system gave them.
all:
  vars:
    slurm_cluster_name: shasta
    slurm_version: "24.11"
    # These let the example run on any machine, and only write files.
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_manage_packages: false
    slurm_manage_services: false
    slurm_config_dir: "{{ (inventory_dir ~ '/../../out/cray-ex') | realpath }}"

slurm_controller:
  hosts:
    head:

cray_admin:
  hosts:
    ncn-m001:
      # On a real EX, leave these out: the cray command is run instead.
      cray_hsm_hardware_src: "{{ inventory_dir }}/captures/hardware.json"
      cray_hsm_components_src: "{{ inventory_dir }}/captures/components.json"
