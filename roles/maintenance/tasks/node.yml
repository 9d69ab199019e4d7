---
- name: Update, check and resume the node
  vars:
    __maintenance_state: "{{ __maintenance_batch.ready[__maintenance_node] }}"
    # Declared hardware may differ from discovered hardware, so such a node is compared with its pre-update state.
    __maintenance_known: "{{ __maintenance_state.hardware_known and not slurm_hardware | default(none) }}"
  block:
    - name: Wait for a reboot that an interrupted run started
      ansible.builtin.wait_for_connection:
        timeout: "{{ maintenance_reboot_timeout }}"
      when: __maintenance_state.updated

    - name: Record the hardware before the update, if no earlier record exists
      hpcops.cluster.hardware_facts:
      register: __maintenance_before
      # Discovery may fail because of a broken GPU driver that this update fixes.
      failed_when: false
      when: not __maintenance_known and not __maintenance_state.updated

    - name: Run maintenance_tasks
      ansible.builtin.include_tasks: site_tasks.yml
      when: maintenance_tasks | length > 0 and not __maintenance_state.updated

    - name: Reboot, or restart slurmd
      ansible.builtin.import_tasks: restart.yml

    - name: Check the node's health
      ansible.builtin.import_tasks: check.yml

    - name: Resume the node
      hpcops.cluster._step:
        name: maintenance
        options:
          step: done
          node: "{{ __maintenance_node }}"
      delegate_to: "{{ maintenance_controller }}"
      throttle: 8
  rescue:
    # The failed task's __maintenance_cause variable selects the part of its result that becomes the drain reason.
    - name: Keep the failed node drained, and set the failure as its drain reason
      hpcops.cluster._step:
        name: maintenance
        options:
          step: failed
          node: "{{ __maintenance_node }}"
          cause: "{{ ansible_failed_result | default({}) | hpcops.cluster._failure_cause(ansible_failed_task | default({})) }}"
      delegate_to: "{{ maintenance_controller }}"
      throttle: 8
