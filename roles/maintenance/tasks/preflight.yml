---
- name: Check the requirements before any node is drained
  run_once: true # noqa: run-once[task]
  block:
    - name: Check that a controller is set
      ansible.builtin.fail:
        msg: The group slurm_controller is empty. Add Slurm's controller to it, or set maintenance_controller.
      when: maintenance_controller | length == 0

    - name: Check that an update action is set
      ansible.builtin.fail:
        msg: This update would do nothing. Set maintenance_tasks, maintenance_reboot or maintenance_check_command.
      when: not (maintenance_tasks or maintenance_reboot | bool or maintenance_check_command)

    - name: Check that the play does not use serial
      ansible.builtin.fail:
        msg: The role picks its own batches, idle nodes first. Remove `serial`, and set maintenance_max_nodes.
      when: ansible_play_batch | length < ansible_play_hosts | length

    - name: Check that the maintenance_tasks file exists
      ansible.builtin.fail:
        msg: >-
          maintenance_tasks is not a file. Looked for {{ __maintenance_task_files | unique | join(' and ') }}.
      when: maintenance_tasks | length > 0 and __maintenance_task_files | select('file') | list | length == 0
