---
report_dir: out
report_formats: [html, txt, json, csv, prom]
report_title: Cluster report
report_usage: true
report_since: ""
report_until: ""
report_timezone: ""
report_long_running_days: 3
report_timeout: 30
report_refresh_seconds: 0
report_snapshots: false
report_snapshot_days: 0
report_publish_host: ""
report_publish_dir: ~/hpcops-report
