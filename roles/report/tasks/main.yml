---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [report]
  run_once: true

- name: Gather the report's data
  ansible.builtin.import_tasks: gather.yml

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
  run_once: true
  register: __report_written

- name: Publish the summary as an AWX artifact
  ansible.builtin.set_stats:
    data:
      hpcops_report: "{{ __report_written.summary }}"
    aggregate: false
  run_once: true

- name: Copy the files to report_publish_host
  ansible.builtin.include_tasks: publish.yml
  run_once: true
  when: report_publish_host is truthy and __report_written.files is truthy

- name: Fail if some data could not be read
  ansible.builtin.fail:
    msg: "The report is incomplete. {{ __report_written.failures | join(' ') }}"
  run_once: true
  when: __report_written.failures is truthy
