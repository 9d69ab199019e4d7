---
- name: Determine each host's Slurm node name
  ansible.builtin.set_fact:
    __maintenance_node: "{{ slurm_node_name | default(inventory_hostname_short, true) }}"

- &operation
  name: Begin or end the rolling update
  ansible.builtin.import_role:
    name: hpcops.cluster.operation
  vars:
    __operation_name: maintain
    __operation_controller: "{{ maintenance_controller }}"

- name: Update the nodes
  module_defaults:
    hpcops.cluster.hardware_facts:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  block:
    # The site's tasks may run an operation too, which would replace __operation.
    - name: Keep the plan of the update
      ansible.builtin.set_fact:
        __maintenance_plan: "{{ __operation.result }}"
        __maintenance_batch: "{{ {'remaining': __operation.result.remaining} }}"
      run_once: true

    # The next batch depends on the running jobs, so `serial` cannot be used. Ansible has no `while` loop, so the
    # role runs a few loops of increasing length. The loops after the last batch are empty.
    - name: Update the nodes batch by batch
      ansible.builtin.include_tasks: batches.yml
      loop: "{{ __maintenance_plan.loop_lengths }}"
      loop_control:
        loop_var: __maintenance_loop_length
        label: "up to {{ __maintenance_loop_length }} batches"
  always:
    - name: End the rolling update
      block:
        - *operation
      always:
        - name: Publish the summary as an AWX artifact
          ansible.builtin.set_stats:
            data:
              maintenance_summary: "{{ __operation.result }}"
            aggregate: false
          run_once: true
          when: __operation.result.done is defined
