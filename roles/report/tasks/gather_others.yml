---
- name: Query slurmdbd, once for each other cluster
  hpcops.cluster._report_info:
    usage: "{{ __report_usage_options }}"
    config_dir: "{{ slurm_config_dir | default('/etc/slurm') }}"
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    timeout: "{{ report_usage_timeout | default(omit, true) }}"
    option_names: {bin_dir: slurm_bin_dir, timeout: report_usage_timeout}
  register: __report_usage
  failed_when: false
  ignore_unreachable: true
  # no_log: the result is not truncated, and may exceed AWX's event limit.
  no_log: true
  when:
    - report_usage | bool
    - inventory_hostname in ansible_play_hosts_all | hpcops.cluster._report_usage_hosts(hostvars)
    - inventory_hostname != ansible_play_hosts_all[0]

- name: Find Moab's idle nodes
  hpcops.cluster.moab_idlenodes:
    account: "{{ moab_account | default(omit, true) }}"
    features: "{{ omit if moab_features | default('') == '' else moab_features }}"
    all: "{{ moab_all | default(omit) }}"
    walltime: "{{ moab_walltime | default(omit, true) }}"
    pools: "{{ moab_pools | default(omit, true) }}"
    nodes_src: "{{ moab_nodes_src | default(omit, true) }}"
    reservations_src: "{{ moab_reservations_src | default(omit, true) }}"
    bin_dir: "{{ moab_bin_dir | default(omit, true) }}"
    timeout: "{{ moab_timeout | default(omit) }}"
    option_names: {bin_dir: moab_bin_dir, timeout: moab_timeout}
    retries: "{{ moab_retries | default(omit) }}"
    fold: true
  register: __report_moab
  failed_when: false
  ignore_unreachable: true
  # no_log: the result may exceed AWX's event limit.
  no_log: true
  when: "'moab_server' in group_names"
