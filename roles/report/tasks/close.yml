---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [report]
  run_once: true

# If the primary controller does not answer, a backup controller must not close the month in its own store.
- name: Close the month
  any_errors_fatal: true
  block:
    - name: Check that no conflicting operation is running or unfinished
      hpcops.cluster._operation:
        name: close
        step: check
        config_dir: "{{ slurm_config_dir | default('/etc/slurm', true) }}"

    - name: Find out which cluster each host belongs to
      hpcops.cluster.slurm_facts:
        bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
        timeout: "{{ report_timeout }}"
        option_names: {bin_dir: slurm_bin_dir, timeout: report_timeout}
        max_jobs: 1
        max_kb: 600
      register: __report_facts

    - name: Freeze the month's bill, once for each cluster
      hpcops.cluster.slurm_bill:
        period: "{{ close_period | string }}"
        store: "{{ slurm_usage_store }}"
        # Before ansible-core 2.19, a mapping that holds an unquoted date would arrive as text.
        rates: "{{ slurm_rates | default(none) | to_json | from_json | default(omit, true) }}"
        timezone: "{{ report_timezone | default(omit, true) }}"
        bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
        timeout: "{{ report_usage_timeout | default(omit, true) }}"
        option_names: {bin_dir: slurm_bin_dir, timeout: report_usage_timeout}
      register: __report_closed
      when: inventory_hostname in ansible_play_hosts_all | hpcops.cluster._report_usage_hosts(hostvars)

- name: Show the bill
  ansible.builtin.debug:
    msg: >-
      {{ __report_closed.month }}
      {{ 'was closed already' if __report_closed is not changed else 'would be closed' if ansible_check_mode else 'is closed' }},
      at {{ __report_closed.charge }} {{ __report_closed.currency }}. For its statements, run report.yml with
      -e report_since={{ __report_closed.month }} -e report_statements=true
  when: __report_closed is not skipped
