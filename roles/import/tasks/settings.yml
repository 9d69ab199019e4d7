---
- name: Read the program paths from slurm.conf
  hpcops.cluster.slurm_config_info:
    path: "{{ __import_config_dir }}/slurm.conf"
    gather_subset: []
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    timeout: "{{ slurm_timeout | default(omit, true) }}"
    option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  register: __import_settings
