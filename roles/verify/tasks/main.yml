---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [verify]
  run_once: true

- name: Verify GPU allocation and accounting
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names:
        bin_dir: slurm_bin_dir
        timeout: slurm_timeout
        queue_timeout: verify_queue_timeout
        accounting_timeout: verify_accounting_timeout
  block:
    - name: Run the test jobs and compare their records
      hpcops.cluster.slurm_verify:
        partition: "{{ verify_partition }}"
        account: "{{ verify_account }}"
        qos: "{{ verify_qos }}"
        reservation: "{{ verify_reservation }}"
        sbatch_options: "{{ verify_sbatch_options }}"
        queue_timeout: "{{ verify_queue_timeout }}"
        accounting_timeout: "{{ verify_accounting_timeout }}"
      become: "{{ true if verify_user else omit }}"
      become_user: "{{ verify_user | default(omit, true) }}"
      register: verify_result
  always:
    - name: Show the verification results
      ansible.builtin.debug:
        msg: "{{ verify_result['table'] }}"
      when: verify_result['table'] is defined
