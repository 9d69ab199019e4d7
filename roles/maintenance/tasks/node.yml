---
- name: Update, check and resume the node
  vars:
    __maintenance_state: "{{ __maintenance_batch.ready[__maintenance_node] }}"
    # Declared hardware need not be what discovery finds, so such a node is compared with itself before the update.
    __maintenance_known: "{{ __maintenance_state.hardware_known and not slurm_hardware | default(none) }}"
  block:
    - name: Wait for a reboot that an interrupted run began
      ansible.builtin.wait_for_connection:
        timeout: "{{ maintenance_reboot_timeout }}"
      when: __maintenance_state.updated

    - name: Note the hardware, where none is known
      hpcops.cluster.hardware_facts:
      register: __maintenance_before
      # The update may be the cure for a broken GPU driver.
      failed_when: false
      when: not __maintenance_known and not __maintenance_state.updated

    - name: Run the site's tasks
      ansible.builtin.include_tasks: site_tasks.yml
      when: maintenance_tasks | length > 0 and not __maintenance_state.updated

    - name: Reboot, or restart slurmd
      ansible.builtin.import_tasks: restart.yml

    - name: Check health
      ansible.builtin.import_tasks: check.yml

    - name: Resume the node
      hpcops.cluster._slurm_maintenance:
        step: done
        run: "{{ __maintenance_plan.run }}"
        node: "{{ __maintenance_node }}"
      delegate_to: "{{ maintenance_controller }}"
      throttle: 8
  rescue:
    # A task's variable __maintenance_cause says what of its result may become the reason.
    - name: Keep the node drained, with the cause as its reason
      hpcops.cluster._slurm_maintenance:
        step: failed
        run: "{{ __maintenance_plan.run }}"
        node: "{{ __maintenance_node }}"
        cause: "{{ ansible_failed_result | default({}) | hpcops.cluster._failure_cause(ansible_failed_task | default({})) }}"
      delegate_to: "{{ maintenance_controller }}"
      throttle: 8
