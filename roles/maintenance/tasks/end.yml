---
- name: Finish the rolling update
  run_once: true # noqa: run-once[task]
  block:
    - name: Resume the nodes that were drained but not updated
      hpcops.cluster._slurm_maintenance:
        step: end
        run: "{{ __maintenance_plan.run }}"
      delegate_to: "{{ maintenance_controller }}"
      register: __maintenance_end

    - name: Show the result of the rolling update
      ansible.builtin.debug:
        msg: "{{ __maintenance_end.lines }}"

    - name: Publish the summary as an AWX artifact
      ansible.builtin.set_stats:
        data:
          maintenance_summary: "{{ __maintenance_end.summary }}"
        aggregate: false

- name: Fail the hosts that need attention
  ansible.builtin.fail:
    msg: "{{ __maintenance_node }} {{ __maintenance_end.failures[__maintenance_node] }}. Run the playbook again to retry."
  when: __maintenance_node in __maintenance_end.failures
