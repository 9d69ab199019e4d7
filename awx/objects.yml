---
# What load.py creates in AWX. Keys are the fields of AWX's API, except `survey`, `schedules` and `steps`.
#
# A survey's answer overrides the inventory, and so does its default. So a question about something that an
# inventory may set has no default, and counts only when it is answered.
job_templates:
  - name: Site check
    description: Show what Site would change and restart, and change nothing.
    playbook: site.yml
    job_type: check
    diff_mode: true
    ask_limit_on_launch: true
    survey: &site_survey
      - variable: slurm_allow
        question_name: Refused changes to allow
        question_description: The names that an earlier run's refusals gave, with commas between them.
        type: text
      - variable: slurm_adopt
        question_name: Take over a slurm.conf that was written another way?
        type: multiplechoice
        choices: &no_yes ["false", "true"]

  - name: Site
    description: Install and configure Slurm, and apply accounts and budgets.
    playbook: site.yml
    diff_mode: true
    ask_limit_on_launch: true
    survey: *site_survey

  - name: Report
    description: The cluster's state, usage and cost. The summary is in the job's artifacts.
    playbook: report.yml
    survey:
      - variable: report_since
        question_name: Usage since
        question_description: A date such as 2025-03-01, or last-month. Empty is the start of this month.
        type: text
      - &until
        variable: report_until
        question_name: Usage until
        question_description: The first day after the period. Empty is now, or the end of last-month.
        type: text
    schedules:
      - name: Daily report
        rrule: DTSTART;TZID={timezone}:20250101T060000 RRULE:FREQ=DAILY;INTERVAL=1

  - name: Chargeback
    description: A past period's usage and cost, published to a folder of its own that no later report overwrites.
    playbook: report.yml
    extra_vars:
      report_publish_dir: "~/hpcops-chargeback/{{ now(utc=true, fmt='%Y-%m-%d') }}"
    survey:
      - variable: report_since
        question_name: Usage since
        question_description: A date such as 2025-03-01, or last-month.
        type: text
        required: true
        default: last-month
      - *until
    schedules:
      # On the second, when the month has ended in every time zone.
      - name: Monthly chargeback
        rrule: DTSTART;TZID={timezone}:20250102T063000 RRULE:FREQ=MONTHLY;INTERVAL=1;BYMONTHDAY=2
        # A schedule must answer each required question itself, even one that has a default.
        extra_data: {report_since: last-month}

  - name: Close a month
    description: Freeze a month's bill. Later corrections become adjustments in the next open month.
    playbook: close.yml
    survey:
      - variable: close_period
        question_name: Month
        question_description: Such as 2025-03, or last-month.
        type: text
        required: true
        default: last-month

  - name: Verify
    description: Check with short jobs that Slurm allocates and records GPUs correctly.
    playbook: playbooks/verify.yml
    survey:
      - variable: verify_partition
        question_name: Partition
        question_description: Empty is the default partition, or the first with GPUs.
        type: text
      - variable: verify_account
        question_name: Account to charge
        type: text

  - name: Drain or resume
    description: Take nodes out of service or bring them back. Other people's drains are left alone.
    playbook: playbooks/drain.yml
    allow_simultaneous: true
    survey:
      - variable: drain_nodes
        question_name: Nodes
        question_description: A hostlist, such as gpu[01-04,07].
        type: text
        required: true
      - variable: drain_state
        question_name: State
        type: multiplechoice
        choices: [drained, resumed, down]
        required: true
        default: drained
      - variable: drain_reason
        question_name: Reason
        question_description: Needed to drain. When resuming, only this reason is lifted.
        type: text
        max: 500
      - variable: drain_wait_timeout
        question_name: Seconds to wait for jobs to end
        question_description: 0 does not wait.
        type: integer
        min: 0
        max: 31536000
        default: 0

  - name: Maintain
    description: Update and reboot the compute nodes a few at a time, without killing a job.
    playbook: playbooks/maintain.yml
    ask_limit_on_launch: true
    ask_job_type_on_launch: true
    survey:
      - variable: maintenance_name
        question_name: Name of this update
        question_description: Such as kernel-6.12. Nodes that are done under this name are skipped.
        type: text
        required: true
        max: 64
      - variable: maintenance_tasks
        question_name: File of tasks to run on each node
        question_description: A path in the project.
        type: text
      - variable: maintenance_reboot
        question_name: Reboot each node?
        type: multiplechoice
        choices: *no_yes
        required: true
        default: "true"
      - variable: maintenance_max_nodes
        question_name: Most nodes out of service at once
        question_description: A number, or a share such as 10%. Empty is the inventory's value, or 1.
        type: text
      - variable: maintenance_max_failures
        question_name: Failed nodes to tolerate
        question_description: Empty is the inventory's value, or 0.
        type: integer
        min: 0
        max: 100000

  - name: Budget
    description: Set or remove one account's budget.
    playbook: playbooks/budget.yml
    ask_job_type_on_launch: true
    survey:
      - variable: budget_account
        question_name: Account
        type: text
        required: true
      # Text, because AWX would round a float.
      - variable: budget_amount
        question_name: Amount
        question_description: Such as 5000 or 5000 USD, or +500 to add to the present amount. Not needed to remove a budget.
        type: text
      - variable: budget_state
        question_name: Set the budget (present) or remove it (absent)
        type: multiplechoice
        choices: [present, absent]
        required: true
        default: present

  - name: Backup
    description: Back up the database, the state, the configuration and the keys, while jobs run.
    playbook: backup.yml
    survey:
      - variable: backup_keep
        question_name: Backups to keep
        question_description: Empty is the inventory's value, or 7. With 0, none is pruned.
        type: integer
        min: 0
        max: 100000
    schedules:
      # Not between 01:00 and 03:00, which a change of the clocks skips or repeats.
      - name: Nightly backup
        rrule: DTSTART;TZID={timezone}:20250101T041500 RRULE:FREQ=DAILY;INTERVAL=1

  - name: Restore
    description: Take the cluster back to a backup. As a check, say what has happened since and change nothing.
    playbook: restore.yml
    ask_job_type_on_launch: true
    survey:
      - variable: restore_confirm
        question_name: The cluster's name, to confirm
        type: text
        required: true
      - variable: restore_from
        question_name: Backup
        question_description: A backup's name, or latest.
        type: text
        required: true
        default: latest
      - variable: restore_parts
        question_name: Parts to restore
        question_description: Any of database, state and configuration, with commas between them. Empty is all.
        type: text
      - variable: restore_allow
        question_name: Refusals to go on through
        question_description: The words that an earlier run's refusal gave, with commas between them.
        type: text

  - name: Upgrade
    description: Rehearse another Slurm release, back up, and take the cluster to it. A check stops after the rehearsal.
    playbook: upgrade.yml
    ask_job_type_on_launch: true
    survey:
      # Text, because a number such as 26.05 would be a float.
      - variable: upgrade_version
        question_name: Slurm release
        question_description: Such as 26.05 for its newest packages on offer, or 26.05.3.
        type: text
        required: true

  - name: Moab idle nodes
    description: The nodes that Moab could give a job now. It leaves the published report alone.
    playbook: report.yml
    limit: moab_server
    extra_vars:
      report_publish_host: ""
    survey:
      - variable: moab_account
        question_name: Account
        type: text
      - variable: moab_features
        question_name: Features, with commas between them
        type: text
      - variable: moab_walltime
        question_name: Walltime
        question_description: Such as 4:00:00. A reservation that starts within it blocks its nodes.
        type: text

workflows:
  - name: Change the cluster
    description: Check, wait for approval, apply, verify.
    survey: *site_survey
    # Each step follows the success of the one before.
    steps:
      - identifier: check
        job_template: Site check
      - identifier: approve
        approval:
          name: Apply these changes?
          description: Read the output of the check first. The request lapses after a day.
          timeout: 86400
      - identifier: apply
        job_template: Site
      - identifier: verify
        job_template: Verify
