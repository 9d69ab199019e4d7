---
# A Moab site: report.yml lists its idle nodes, and site.yml writes its first slurm.conf.
# Until Slurm runs, give report.yml "--limit moab_server".
# The replies in captures/ are constructed: no real system gave them.
all:
  vars:
    slurm_cluster_name: flux
    slurm_version: "24.11"
    # These let the example run on any machine, and only write files.
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_manage_packages: false
    slurm_manage_services: false
    slurm_config_dir: "{{ (inventory_dir ~ '/../../out/moab') | realpath }}"
    report_dir: "{{ slurm_config_dir }}"

slurm_controller:
  hosts:
    head:

moab_server:
  hosts:
    moab:
      moab_account: physics_flux
      # On a real server, leave these out: mdiag and checknode are run instead.
      moab_nodes_src: "{{ inventory_dir }}/captures/nodes.xml"
      moab_reservations_src: "{{ inventory_dir }}/captures/reservations.xml"
