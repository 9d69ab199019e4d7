---
argument_specs:
  main:
    short_description: Report the state, usage and cost of clusters
    version_added: 0.1.0
    author: The hpcops.cluster maintainers
    description:
      - Queries Moab on the C(moab_server) hosts and Slurm on the other hosts. Nothing changes on the hosts except
        O(slurm_usage_store).
      - Prints a summary, leaves C(ansible_facts.slurm) set, writes the report on the control node, and publishes
        C(hpcops_report) with M(ansible.builtin.set_stats).
      - Data that cannot be read is marked in the report. The run then fails after the report is written.
      - Each option of M(hpcops.cluster.moab_idlenodes) is a variable with C(moab_) in front.
    options:
      report_dir:
        description: The folder for the files on the control node. A relative path starts at the working folder.
        type: path
        default: out
      report_formats:
        description: The kinds of file to write.
        type: list
        elements: str
        choices: [html, txt, json, csv, prom]
        default: [html, txt, json, csv, prom]
      report_title:
        description: The report's heading.
        type: str
        default: Cluster report
      report_mode:
        description:
          - The mode of the report's files, such as V("0640"), also on O(report_publish_host).
          - Without it, the files follow the umask.
        type: raw
      report_usage:
        description: Whether to ask slurmdbd for usage, cost and budgets. Turn it off for a report that runs often.
        type: bool
        default: true
      report_since:
        description:
          - The start of the period for usage, as O(hpcops.cluster.slurm_usage_info#module:since) takes it.
          - Empty means the start of this month.
        type: raw
        default: ""
      report_until:
        description: The first moment after the period. Empty means now, or the end of a span such as V(last-month).
        type: raw
        default: ""
      report_timezone:
        description:
          - The zone of the period and of the times shown, such as V(Europe/Berlin).
          - Empty means the controller's for the period, and the control node's for the times.
        type: str
        default: ""
      report_accounts:
        description: Limit usage, budgets and the lists of jobs to these accounts and their sub-accounts. Empty means all.
        type: list
        elements: str
        default: []
      report_previous:
        description:
          - Whether to show utilization, waits and efficiency next to the previous period's values.
          - Without O(slurm_usage_store), this doubles the slurmdbd queries.
        type: bool
        default: true
      report_steps:
        description:
          - Whether to read the jobs' steps, which makes C(sacct) several times slower.
          - Without the steps, the CPU time and memory used and the idle GPUs are unknown.
        type: bool
        default: true
      report_statements:
        description: Whether to write C(statements/ACCOUNT.html) and C(.csv) for each account.
        type: bool
        default: false
      report_statement_jobs:
        description: Whether to write the statements, and the jobs behind each as C(statements/ACCOUNT-jobs.csv).
        type: bool
        default: false
      report_accept_corrections:
        description: The jobs whose stored usage may shrink, as O(hpcops.cluster.slurm_usage_info#module:accept_corrections).
        type: raw
      report_reread:
        description: Whether to ask slurmdbd again for the days that O(slurm_usage_store) has.
        type: bool
        default: false
      report_long_running_days:
        description: A job that has run for longer than this is listed as long.
        type: float
        default: 3
      report_max_jobs:
        description:
          - The maximum number of jobs per list in the facts and in C(report.txt). HTML, JSON and CSV list all jobs.
          - If unset, the limit is 500, and the facts are truncated to 600 KB.
        type: int
      report_timeout:
        description: Seconds to wait for each answer from a Slurm controller.
        type: int
        default: 30
      report_usage_timeout:
        description: Seconds to wait for each answer from slurmdbd. The default is 1800 for usage, and 60 for budgets.
        type: int
      report_refresh_seconds:
        description: Seconds between automatic reloads of the page. V(0) disables reloading.
        type: int
        default: 0
      report_snapshots:
        description: Whether each run also leaves its JSON in C(snapshots/), named for its time in UTC.
        type: bool
        default: false
      report_snapshot_days:
        description: The age in days at which snapshots are removed. V(0) is never.
        type: int
        default: 0
      report_publish_host:
        description: A host of the inventory that gets a copy of the files, since an AWX job's files are deleted when it ends.
        type: str
        default: ""
      report_publish_dir:
        description: The folder on that host.
        type: path
        default: ~/hpcops-report
      slurm_cluster_name:
        description: The cluster's name in the report, also while it cannot be reached. The default is Slurm's own.
        type: str
      slurm_bin_dir:
        description: The folder that holds Slurm's commands, where they are not on E(PATH).
        type: path
      slurm_rates:
        description: The price list, as O(hpcops.cluster.slurm_usage_info#module:rates) takes it.
        type: dict
      slurm_adjustments:
        description: Manual credits and charges, as O(hpcops.cluster.slurm_usage_info#module:adjustments) takes them.
        type: list
        elements: raw
      slurm_usage_store:
        description: A folder on the queried host that stores each day's usage and the closed months.
        type: str

  close:
    short_description: Close a month's bill
    version_added: 0.1.0
    author: The hpcops.cluster maintainers
    description:
      - Runs M(hpcops.cluster.slurm_bill) once for each cluster among the play's hosts.
      - It also uses C(slurm_rates), C(slurm_adjustments), the cost centres in C(slurm_accounts), C(slurm_bin_dir),
        C(report_timezone), C(report_accept_corrections) and the report's timeouts.
    options:
      close_period:
        description: The month, as V(2025-03) or V(last-month).
        type: raw
        required: true
      close_allow:
        description: The safety checks to override. V(unexplained) closes a month that differs from Slurm's own sums.
        type: list
        elements: str
        choices: [unexplained]
      slurm_usage_store:
        description: The folder that keeps the closed months.
        type: str
        required: true
