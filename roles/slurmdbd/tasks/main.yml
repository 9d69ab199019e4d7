---
- name: Configure slurmdbd and its database
  hpcops.cluster._slurmdbd:
    lines: "{{ __slurmdbd_conf.lines }}"
    password: "{{ __slurmdbd_conf.password }}"
    config_dir: "{{ slurm_config_dir | default('/etc/slurm') }}"
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    timeout: "{{ slurm_timeout | default(120) }}"
    option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
    manage_services: "{{ slurm_manage_services | default(true) }}"
    adopt: "{{ slurm_adopt | default(false) | bool and slurmdbd_config | default({}) | length > 0 }}"
    allow: "{{ slurm_allow | default([]) }}"
    preview: "{{ __slurmdbd_preview | default(false) }}"
  register: __slurmdbd_result
  vars:
    __slurmdbd_conf: >-
      {{ slurmdbd_config | default({})
         | hpcops.cluster._slurmdbd_conf(slurmdbd_password | default(''), hostvars, groups, __slurmdbd_cluster) }}
    __slurmdbd_cluster:
      slurm_config: "{{ slurm_config | default({}) }}"
      slurm_use_defaults: "{{ slurm_use_defaults | default(true) }}"
