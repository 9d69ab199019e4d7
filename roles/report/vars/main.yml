---
__report_is_one_controller: "{{ ansible_play_hosts_all | length == 1 and 'moab_server' not in group_names }}"
__report_usage_options:
  since: "{{ report_since | default('', true) | string or omit }}"
  until: "{{ report_until | default('', true) | string or omit }}"
  timezone: "{{ report_timezone | default(omit, true) }}"
  # Before ansible-core 2.19, a mapping that holds an unquoted date would arrive as text.
  rates: "{{ slurm_rates | default(none) | to_json | from_json | default(omit, true) }}"
  store: "{{ slurm_usage_store | default(omit, true) }}"
  reread: "{{ report_reread }}"
  accounts: "{{ report_accounts | default(omit, true) }}"
  statements: "{{ report_statements }}"
  statement_jobs: "{{ report_statement_jobs }}"
  adjustments: "{{ slurm_adjustments | default(none) | to_json | from_json | default(omit, true) }}"
  cost_centres: "{{ slurm_accounts | default([]) | hpcops.cluster._cost_centres }}"
  accept_corrections: "{{ report_accept_corrections | default(omit, true) }}"
  previous: "{{ report_previous }}"
  steps: "{{ report_steps }}"
  timeout: "{{ report_usage_timeout | default(omit, true) }}"
  group_by: [account, user]
  max_rows: 0
