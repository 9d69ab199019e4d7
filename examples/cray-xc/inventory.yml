---
# A Cray XC of five blades: service nodes, two sizes of memory, GPUs and MICs.
# The replies in captures/ are constructed: no real system gave them.
all:
  vars:
    slurm_cluster_name: crystal
    slurm_version: "23.11"
    # These let the example run on any machine, and only write files.
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_manage_packages: false
    slurm_manage_services: false
    slurm_config_dir: "{{ (inventory_dir ~ '/../../out/cray-xc') | realpath }}"

slurm_controller:
  hosts:
    sdb:

cray_admin:
  hosts:
    smw:
      # On a real XC, set "cray_partition: p0" instead.
      cray_xthwinv_src: "{{ inventory_dir }}/captures/xthwinv.xml"
      cray_xtcli_src: "{{ inventory_dir }}/captures/xtcli.txt"
