---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [report]
  run_once: true

# Only the files that have work to do are included, so that a run on one controller shows no skipped tasks.
- name: Gather the report's data
  ansible.builtin.include_tasks: "{{ item }}"
  loop: "{{ ['gather.yml'] if __report_is_one_controller else ['gather.yml', 'gather_others.yml'] }}"

- name: Write the report
  hpcops.cluster._report_files:
    dir: "{{ report_dir }}"
    formats: "{{ report_formats }}"
    title: "{{ report_title }}"
    timezone: "{{ report_timezone }}"
    usage: "{{ report_usage }}"
    max_jobs: "{{ report_max_jobs | default(omit) }}"
    refresh_seconds: "{{ report_refresh_seconds }}"
    snapshots: "{{ report_snapshots }}"
    snapshot_days: "{{ report_snapshot_days }}"
    accounts: "{{ report_accounts | default(omit, true) }}"
    mode: "{{ report_mode | default(omit) }}"
    statements: "{{ report_statements | bool or report_statement_jobs | bool }}"
    publish: "{{ report_publish_host | default('', true) | length > 0 }}"
  run_once: true
  register: __report_written

- name: Publish the summary as an AWX artifact
  ansible.builtin.set_stats:
    data:
      hpcops_report: "{{ __report_written.summary }}"
    aggregate: false
  run_once: true

- name: Finish the report
  ansible.builtin.include_tasks: "{{ item }}"
  loop: "{{ ['publish.yml', 'summary.yml'] if report_publish_host and __report_written.files else ['summary.yml'] }}"
  run_once: true
