---
# The folder on the control node, and the kinds of file to write there.
report_dir: out
report_formats: [html, txt, json, csv, prom]
report_title: Cluster report
# The mode of the files. The default follows the umask.
# report_mode: "0640"

# Whether to ask slurmdbd for usage, cost and budgets, and for which period. Empty means this month so far.
report_usage: true
report_since: ""
report_until: ""
# If empty, the period uses the controller's time zone, and displayed times use the control node's.
report_timezone: ""
# Whether to compare with the previous period. Without slurm_usage_store, this doubles the slurmdbd queries.
report_previous: true
# Whether to read the jobs' steps, for CPU time, memory and idle GPUs. Reading steps makes sacct several times slower.
report_steps: true
# Limit the report to these accounts and their sub-accounts. Empty means all.
report_accounts: []
# Whether to write statements/ACCOUNT.html and .csv.
report_statements: false
# Whether to write the statements, and also the jobs behind each, as statements/ACCOUNT-jobs.csv.
report_statement_jobs: false
# A folder on the controller that keeps each day's usage and the closed months, and whether to read its days again.
# slurm_usage_store: /var/lib/hpcops/usage
report_reread: false
# The jobs whose records were reduced on purpose. The store keeps the usage of any other job that shrinks.
# report_accept_corrections: ["4711"]
# The month that close.yml closes, and the safety checks to override.
# close_period: last-month
# close_allow: [unexplained]

report_long_running_days: 3
# The maximum jobs per list in the facts and report.txt; the default is 500. HTML, JSON and CSV list all jobs.
# report_max_jobs: 2000
# Seconds to wait for each answer from a controller.
report_timeout: 30
# Seconds to wait for each answer from slurmdbd. The default is 1800 for usage, and 60 for budgets.
# report_usage_timeout: 3600

# Seconds between automatic reloads of the page. 0 disables reloading.
report_refresh_seconds: 0
# Whether to keep a dated copy of report.json, and the age in days at which it is removed. 0 is never.
report_snapshots: false
report_snapshot_days: 0
# The inventory host and the folder that receive a copy of the files.
report_publish_host: ""
report_publish_dir: ~/hpcops-report

# Shared with the other roles, and without a default here:
# slurm_cluster_name: lab
# slurm_bin_dir: /opt/slurm/bin
# slurm_rates: {currency: EUR, cpu_hour: 0.02, gpu_types: {h100: 3.20}}
# slurm_adjustments: [{account: physics, month: 2025-03, amount: -50, reason: Outage on 12 March}]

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
