---
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_cluster_name: lab
    slurm_version: "23.11"
    slurm_manage_packages: false
    slurm_manage_services: false
    slurm_bin_dir: "{{ inventory_dir }}/../../../../tests/mocks/slurm/bin"
    slurm_config_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/slurm"

slurm_controller:
  hosts:
    head:

cray_admin:
  hosts:
    smw:
      cray_partition: p0
      cray_bin_dir: "{{ inventory_dir }}/../../../../tests/mocks/cray"
