---
- name: Determine each host's Slurm node name
  ansible.builtin.set_fact:
    __maintenance_node: "{{ slurm_node_name | default(inventory_hostname_short, true) }}"

- name: Start the rolling update
  run_once: true # noqa: run-once[task]
  block:
    - name: Read the node states and the saved progress
      hpcops.cluster._slurm_maintenance:
        step: begin
        nodes: "{{ ansible_play_hosts | map('extract', hostvars, '__maintenance_node') | list }}"
        max_nodes: "{{ maintenance_max_nodes | string }}"
        max_failures: "{{ maintenance_max_failures }}"
        wait_timeout: "{{ maintenance_wait_timeout }}"
      delegate_to: "{{ maintenance_controller }}"
      register: __maintenance_plan

    - name: Count the nodes to update
      ansible.builtin.set_fact:
        __maintenance_batch: "{{ {'remaining': __maintenance_plan.remaining} }}"

    - name: Show the update plan
      ansible.builtin.debug:
        msg: "{{ __maintenance_plan.lines }}"
