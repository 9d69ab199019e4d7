---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [maintenance]
  run_once: true

- name: Check the maintenance settings
  ansible.builtin.import_tasks: preflight.yml

- name: Update the nodes
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
    hpcops.cluster._slurm_maintenance:
      name: "{{ maintenance_name }}"
      state_dir: "{{ maintenance_state_dir }}"
      config_dir: "{{ __maintenance_config_dir }}"
  block:
    - name: Plan the rolling update
      ansible.builtin.import_tasks: begin.yml

    # The next batch depends on the running jobs, so `serial` cannot be used. Ansible has no `while` loop, so the
    # role runs a few loops of increasing length. The loops after the last batch are empty.
    - name: Update the nodes batch by batch
      ansible.builtin.include_tasks: batches.yml
      loop: "{{ __maintenance_plan.loop_lengths }}"
      loop_control:
        loop_var: __maintenance_loop_length
        label: "up to {{ __maintenance_loop_length }} batches"
      when: not ansible_check_mode

    - name: Finish the rolling update and report the result
      ansible.builtin.import_tasks: end.yml
      when: not ansible_check_mode
  always:
    - name: Release the cluster's lock # noqa: run-once[task]
      hpcops.cluster._operation:
        name: maintain
        step: end
        config_dir: "{{ __maintenance_config_dir }}"
      delegate_to: "{{ maintenance_controller }}"
      run_once: true
