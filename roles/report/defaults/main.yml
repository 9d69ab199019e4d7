---
# The folder on the control node, and the kinds of file to write there.
report_dir: out
report_formats: [html, txt, json, csv, prom]
report_title: Cluster report

# Whether to ask slurmdbd for usage, cost and budgets, and for which period. Empty is this month so far.
report_usage: true
report_since: ""
report_until: ""
# Empty is the controller's zone for the period, and the control node's for the times shown.
report_timezone: ""
# Whether to show the period before beside it. Without slurm_usage_store, that asks slurmdbd for as much again.
report_previous: true
# Whether to read the jobs' steps, for CPU time, memory and idle GPUs. They make sacct several times slower.
report_steps: true
# Limit the report to these accounts and those under them. Empty is all.
report_accounts: []
# Whether to write statements/ACCOUNT.html and .csv.
report_statements: false
# A folder on the controller that keeps each day's usage and the closed months, and whether to read its days again.
# slurm_usage_store: /var/lib/hpcops/usage
report_reread: false
# The month that close.yml closes.
# close_period: last-month

report_long_running_days: 3
# The most jobs in each list of the facts and of report.txt; unset is 500. The page, JSON and CSV have them all.
# report_max_jobs: 2000
# Seconds to wait for each answer from a controller.
report_timeout: 30
# The same for slurmdbd. Unset is 1800 for usage, and 60 for budgets.
# report_usage_timeout: 3600

# How often the page reloads itself. 0 is never.
report_refresh_seconds: 0
# Whether to keep a dated copy of report.json, and the age in days at which it is removed. 0 is never.
report_snapshots: false
report_snapshot_days: 0
# A host of the inventory, and its folder, that get a copy of the files.
report_publish_host: ""
report_publish_dir: ~/hpcops-report

# Shared with the other roles, and without a default here:
# slurm_cluster_name: lab
# slurm_bin_dir: /opt/slurm/bin
# slurm_rates: {currency: EUR, cpu_hour: 0.02, gpu_types: {h100: 3.20}}

# On moab_server hosts, the options of moab_idlenodes:
# moab_account: physics
# moab_features: [ib]
# moab_all: true
# moab_walltime: "4:00:00"
# moab_pools: {default_features: [batch]}
# moab_nodes_src: /srv/moab/nodes.xml
# moab_reservations_src: /srv/moab/reservations.xml
# moab_bin_dir: /opt/moab/bin
# moab_timeout: 120
# moab_retries: 5
