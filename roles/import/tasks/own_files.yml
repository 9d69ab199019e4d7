---
- name: Read the files that may differ between hosts
  hpcops.cluster._slurm_own_files_info:
    config_dir: "{{ __import_config_dir }}"
    node: "{{ slurm_node_name | default(inventory_hostname_short, true) }}"
    groups: "{{ group_names + (['slurm_controller'] if __import_info is defined else []) }}"
    settings: "{{ (__import_info | default(__import_controllers_settings))['config'] }}"
    database: "{{ __import_database }}"
  # Only root and the slurm user can read slurmdbd.conf.
  become: "{{ true if __import_database | bool else omit }}"
  register: __import_own_files
  ignore_unreachable: true
