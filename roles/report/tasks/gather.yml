---
# Failures are recorded and shown in the report, so that one failing cluster does not hide the others.
- name: Read nodes, jobs, usage and budgets
  hpcops.cluster._report_info:
    facts:
      gather_subset: [nodes, partitions, jobs, reservations, licenses, fair_share]
      packed: true
      timeout: "{{ report_timeout }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: report_timeout}
      long_running_days: "{{ report_long_running_days }}"
      max_jobs: "{{ report_max_jobs | default(500) }}"
      max_kb: "{{ omit if report_max_jobs is defined else 600 }}"
    # Usage is read once for each cluster. Any host but the first may belong to the cluster of an earlier host.
    usage: "{{ __report_usage_options if report_usage | bool and inventory_hostname == ansible_play_hosts_all[0] else omit }}"
    config_dir: "{{ slurm_config_dir | default('/etc/slurm') }}"
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    timeout: "{{ report_usage_timeout | default(omit, true) }}"
    option_names: {bin_dir: slurm_bin_dir, timeout: report_usage_timeout}
  register: __report_facts
  failed_when: false
  ignore_unreachable: true
  # no_log: the result lists every job, and may exceed AWX's event limit of 700 KB.
  no_log: true
  when: "'slurm_controller' in group_names or 'moab_server' not in group_names"
