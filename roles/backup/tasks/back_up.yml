---
- name: Read the backup settings
  hpcops.cluster._backup_plan:
    stage: hosts
  register: __backup_hosts

- name: Check that no conflicting operation is running or unfinished
  hpcops.cluster._operation:
    name: backup
    step: check
  delegate_to: "{{ __backup_hosts.primary }}"

- name: Measure the controller's state and files
  hpcops.cluster._backup_host:
    step: inspect_controller
    request: "{{ __backup_hosts.requests[0] }}"
  delegate_to: "{{ __backup_hosts.primary }}"
  register: __backup_controller

- name: Choose the backup's name
  hpcops.cluster._backup_plan:
    stage: name
  register: __backup_named

- name: Take the cluster's lock
  hpcops.cluster._operation:
    name: backup
    step: begin
  delegate_to: "{{ __backup_hosts.primary }}"

- name: Take the backup
  block:
    - name: Create the backup's folder in backup_dir
      hpcops.cluster._backup_store:
        step: begin
        request: "{{ __backup_named.store }}"
      delegate_to: "{{ __backup_named.store_host }}"
      become: false
      register: __backup_begun

    # This task may install a database client, so it runs after every check that does not need the client.
    - name: Measure the database
      hpcops.cluster._backup_host:
        step: inspect_database
        request: "{{ __backup_hosts.requests[-1] }}"
      delegate_to: "{{ __backup_hosts.requests[-1].host }}"
      register: __backup_database
      when: __backup_hosts.database | length > 0

    - name: Check the free space on each disk
      hpcops.cluster._backup_plan:
        stage: space
      register: __backup_space

    - name: Archive, transfer and verify the backup
      when: not ansible_check_mode
      block:
        - &renew_lock
          name: Renew the cluster's lock
          hpcops.cluster._operation:
            name: backup
            step: begin
            extra_lease: "{{ __backup_space.extra_lease }}"
          delegate_to: "{{ __backup_hosts.primary }}"

        - name: Archive the state, the files and the database
          hpcops.cluster._backup_host:
            step: pack
            request: "{{ item }}"
          loop: "{{ __backup_space.requests }}"
          loop_control: &by_host
            label: "{{ item.host }}"
          delegate_to: "{{ item.host }}"
          register: __backup_packed

        - name: List the archive pieces to transfer
          hpcops.cluster._backup_plan:
            stage: moves
          register: __backup_moves

        - name: Transfer the archive pieces to backup_dir
          ansible.builtin.import_tasks: move.yml
          vars:
            __backup_moving: "{{ __backup_moves.moves }}"

        - *renew_lock

        - name: Verify the backup, give it its final name, and prune old backups
          hpcops.cluster._backup_store:
            step: finish
            request: "{{ __backup_moves.store }}"
          delegate_to: "{{ __backup_named.store_host }}"
          become: false
          register: __backup_finished
  always:
    - name: Summarize the backup
      hpcops.cluster._backup_plan:
        stage: end
      register: __backup_end

    - name: Remove the unfinished backup
      hpcops.cluster._backup_store:
        step: abandon
        request: "{{ __backup_named.store }}"
      delegate_to: "{{ __backup_named.store_host }}"
      become: false
      failed_when: false
      ignore_unreachable: true
      when: not __backup_end.result.name

    - name: Clean up after the backup
      block:
        - name: Remove the temporary files, and record the backup on the controller
          hpcops.cluster._backup_host:
            step: end
            request: "{{ item }}"
          loop: "{{ __backup_end.requests }}"
          loop_control: *by_host
          delegate_to: "{{ item.host }}"
      always:
        - name: Release the cluster's lock
          hpcops.cluster._operation:
            name: backup
            step: end
          delegate_to: "{{ __backup_hosts.primary }}"

- name: Store the result in backup_result
  ansible.builtin.set_fact:
    backup_result: "{{ __backup_end.result }}"

- name: Report the backup
  ansible.builtin.debug:
    msg: "{{ __backup_end.summary }}"
