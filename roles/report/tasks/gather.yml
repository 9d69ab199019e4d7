---
# Failures are recorded and shown in the report, so that one failing cluster does not hide the others.
- name: Query each cluster
  ignore_unreachable: true
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ report_usage_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: report_usage_timeout}
  block:
    - name: Read nodes, partitions and jobs
      hpcops.cluster.slurm_facts:
        gather_subset: [nodes, partitions, jobs, reservations, licenses, fair_share]
        packed: true
        timeout: "{{ report_timeout }}"
        option_names: {bin_dir: slurm_bin_dir, timeout: report_timeout}
        long_running_days: "{{ report_long_running_days }}"
        max_jobs: "{{ report_max_jobs | default(500) }}"
        max_kb: "{{ omit if report_max_jobs is defined else 600 }}"
      register: __report_facts
      failed_when: false
      # no_log: the result lists every job, and may exceed AWX's event limit of 700 KB.
      no_log: true
      when: "'slurm_controller' in group_names or 'moab_server' not in group_names"

    - name: Query slurmdbd, once for each cluster
      when:
        - report_usage | bool
        - inventory_hostname in ansible_play_hosts_all | hpcops.cluster._report_usage_hosts(hostvars)
      block:
        - name: Calculate usage and cost
          hpcops.cluster.slurm_usage_info:
            since: "{{ report_since | default('', true) | string or omit }}"
            until: "{{ report_until | default('', true) | string or omit }}"
            timezone: "{{ report_timezone | default(omit, true) }}"
            # Before ansible-core 2.19, a mapping that holds an unquoted date would arrive as text.
            rates: "{{ slurm_rates | default(none) | to_json | from_json | default(omit, true) }}"
            store: "{{ slurm_usage_store | default(omit, true) }}"
            reread: "{{ report_reread }}"
            accounts: "{{ report_accounts | default(omit, true) }}"
            statements: "{{ report_statements }}"
            previous: "{{ report_previous }}"
            steps: "{{ report_steps }}"
            group_by: [account, user]
            max_rows: 0
          register: __report_usage
          failed_when: false
          # no_log: the result is not truncated, and may exceed AWX's event limit.
          no_log: true

        - name: Read the budgets
          hpcops.cluster.slurm_budget_info:
          register: __report_budgets
          failed_when: false
          when: __report_usage.available | default(false)

    - name: Read the last backup's age, and compare the usage counters with the database
      hpcops.cluster._slurm_backup_info:
        config_dir: "{{ slurm_config_dir | default('/etc/slurm') }}"
        counters: "{{ __report_usage.available | default(false) }}"
      register: __report_backup
      failed_when: false
      when: __report_facts is not skipped and __report_facts is not unreachable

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
      # no_log: the result may exceed AWX's event limit.
      no_log: true
      when: "'moab_server' in group_names"
