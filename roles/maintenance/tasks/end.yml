---
- name: End once for all nodes
  run_once: true # noqa: run-once[task]
  block:
    - name: Resume nodes that were drained but not reached
      hpcops.cluster._slurm_maintenance:
        step: end
        run: "{{ __maintenance_plan.run }}"
      delegate_to: "{{ maintenance_controller }}"
      register: __maintenance_end

    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ __maintenance_end.lines }}"

    - name: Publish the outcome
      ansible.builtin.set_stats:
        data:
          maintenance_summary: "{{ __maintenance_end.summary }}"
        aggregate: false

- name: Fail the hosts that need attention
  ansible.builtin.fail:
    msg: "{{ __maintenance_node }} {{ __maintenance_end.failures[__maintenance_node] }}. A new run tries it again."
  when: __maintenance_node in __maintenance_end.failures
