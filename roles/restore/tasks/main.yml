---
- name: Restore the cluster
  any_errors_fatal: true
  block:
    - name: Open the backup
      ansible.builtin.import_tasks: open.yml
      run_once: true

    - name: Survey the primary controller
      ansible.builtin.import_role:
        name: hpcops.cluster.slurm
        tasks_from: survey_primary
      vars:
        __slurm_operation: restore

    - name: Survey the host
      hpcops.cluster._slurm_survey:
      register: __slurm_survey
      when: inventory_hostname in __restore_hosts.requests | map(attribute='host')

    - name: Ask the nodes which jobs they run
      hpcops.cluster._restore_host:
        step: inspect_node
        request: {host: "{{ inventory_hostname }}"}
      register: __restore_node
      # The next check reports unreachable nodes, and refuses the restore if this task failed on a node.
      ignore_unreachable: true
      any_errors_fatal: false
      failed_when: false
      when: "'slurm_compute' in group_names"

    - name: Check that the backup can be restored
      ansible.builtin.import_tasks: check.yml
      run_once: true

    - name: Restore the data
      block:
        - name: Stop the daemons
          ansible.builtin.import_tasks: stop.yml
          run_once: true
          when: not ansible_check_mode

        - name: Ask the nodes again, now that no job can start
          when: __restore_checked.asks_nodes_again and not ansible_check_mode
          block:
            - name: Ask the nodes which jobs they run now
              hpcops.cluster._restore_host:
                step: inspect_node
                request: {host: "{{ inventory_hostname }}"}
              register: __restore_node_again
              ignore_unreachable: true
              any_errors_fatal: false
              failed_when: false
              when: "'found' in __restore_node"

            - name: Check the nodes' jobs again
              hpcops.cluster._restore_plan:
                stage: recheck
              run_once: true

        - name: Install the slurm user, the packages and the munge key on new hosts
          ansible.builtin.include_role:
            name: hpcops.cluster.slurm
            tasks_from: steps/{{ __restore_checked.steps[__slurm_step_name].tasks }}.yml
          vars:
            __slurm_decided: "{{ __restore_checked }}"
          loop: "{{ __restore_checked.names }}"
          loop_control:
            loop_var: __slurm_step_name

        - name: Replace the data and start the daemons
          run_once: true
          when: not ansible_check_mode
          block:
            - name: Replace the database, the files and the state
              ansible.builtin.import_tasks: replace.yml

            - name: Start the daemons
              ansible.builtin.include_tasks: start.yml
              loop: "{{ __restore_controllers.starts | default([]) }}"
              loop_control:
                loop_var: __restore_start
                label: "{{ __restore_start.daemon }} on {{ __restore_start.host }}"

            - name: Ask the controller for its jobs and budgets
              hpcops.cluster._restore_host:
                step: confirm
                request: "{{ __restore_controllers.requests[0] }}"
              delegate_to: "{{ __restore_wanted.primary }}"
              register: __restore_confirmed

            - name: Confirm and report the restore
              ansible.builtin.import_tasks: report.yml
      always:
        - name: Clean up after the restore
          ansible.builtin.import_tasks: end.yml
          run_once: true
          when: not ansible_check_mode
