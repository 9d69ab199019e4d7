---
- name: Read the variables
  hpcops.cluster._backup_plan:
    stage: hosts
  register: __backup_hosts

- name: Measure the state and the database
  hpcops.cluster._backup_host:
    step: inspect
    request: "{{ item }}"
  loop: "{{ __backup_hosts.requests }}"
  loop_control: &by_host
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __backup_inspected

- name: Name the backup
  hpcops.cluster._backup_plan:
    stage: lock
  register: __backup_lock

- name: Take the cluster's lock
  hpcops.cluster._slurm_lock:
    config_dir: "{{ __backup_lock.config_dir }}"
    claim: "{{ __backup_lock.claim }}"
    state: present
  delegate_to: "{{ __backup_lock.primary }}"
  when: __backup_lock.claim is truthy

- name: Take the backup
  block:
    - name: Begin it in backup_dir
      hpcops.cluster._backup_store:
        step: begin
        request: "{{ __backup_lock.store }}"
      delegate_to: "{{ __backup_lock.store_host }}"
      become: false
      register: __backup_begun

    - name: Check the room on each disk
      hpcops.cluster._backup_plan:
        stage: space
      register: __backup_space

    - name: Pack, move and verify it
      when: not ansible_check_mode
      block:
        - name: Pack the state, the files and the database
          hpcops.cluster._backup_host:
            step: pack
            request: "{{ item }}"
          loop: "{{ __backup_space.requests }}"
          loop_control: *by_host
          delegate_to: "{{ item.host }}"
          register: __backup_packed

        - name: List the pieces
          hpcops.cluster._backup_plan:
            stage: moves
          register: __backup_moves

        - name: Move the pieces to backup_dir
          ansible.builtin.import_tasks: move.yml
          vars:
            __backup_moving: "{{ __backup_moves.moves }}"

        - name: Verify the backup, give it its name, and prune the old ones
          hpcops.cluster._backup_store:
            step: finish
            request: "{{ __backup_moves.store }}"
          delegate_to: "{{ __backup_lock.store_host }}"
          become: false
          register: __backup_finished
  always:
    - name: Sum up
      hpcops.cluster._backup_plan:
        stage: end
      register: __backup_end

    - name: Remove what is unfinished
      hpcops.cluster._backup_store:
        step: abandon
        request: "{{ __backup_lock.store }}"
      delegate_to: "{{ __backup_lock.store_host }}"
      become: false
      failed_when: false
      ignore_unreachable: true
      when: not __backup_end.result.name

    - name: Clear the hosts, note the backup, and release the lock
      hpcops.cluster._backup_host:
        step: end
        request: "{{ item }}"
      loop: "{{ __backup_end.requests }}"
      loop_control: *by_host
      delegate_to: "{{ item.host }}"

- name: Keep the result
  ansible.builtin.set_fact:
    backup_result: "{{ __backup_end.result }}"

- name: Report the backup
  ansible.builtin.debug:
    msg: "{{ __backup_end.summary }}"
