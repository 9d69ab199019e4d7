---
- name: Drain, resume or down nodes
  hosts: slurm_controller[0]
  gather_facts: false
  strategy: linear
  become: true
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names:
        bin_dir: slurm_bin_dir
        timeout: slurm_timeout
        state: drain_state
        reason: drain_reason
        wait: drain_wait_timeout
        wait_timeout: drain_wait_timeout
        force: drain_force
  tasks:
    - name: Check that drain_nodes is set
      ansible.builtin.fail:
        msg: Name the nodes, as in -e 'drain_nodes=gpu[01-04] drain_reason="new fans"'.
      when: drain_nodes | default('', true) | length == 0

    - name: Look for mistyped variables
      hpcops.cluster._slurm_variables:
        roles: []

    - name: Check that no conflicting operation is running or unfinished
      hpcops.cluster._operation:
        name: "{{ 'resume' if drain_state | default('') == 'resumed' else 'drain' }}"
        step: check

    - name: Set the nodes' state
      hpcops.cluster.slurm_node:
        name: "{{ drain_nodes }}"
        state: "{{ drain_state | default('drained') }}"
        reason: "{{ drain_reason | default(omit, true) }}"
        wait: "{{ drain_wait_timeout | default(0) | string != '0' }}"
        wait_timeout: "{{ drain_wait_timeout if drain_wait_timeout | default(0) | string != '0' else omit }}"
        force: "{{ drain_force | default(false) }}"
      register: __drain_result

    - name: Show which nodes were changed
      ansible.builtin.debug:
        msg:
          changed: "{{ __drain_result.changed_nodes | hpcops.cluster.hostlist_fold }}"
          left_alone: "{{ __drain_result.left_alone | list | hpcops.cluster.hostlist_fold }}"
