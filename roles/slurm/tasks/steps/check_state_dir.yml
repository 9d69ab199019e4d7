---
- name: Check with a marker file
  vars:
    __slurm_marker: "{{ __slurm_step.options.state_dir }}/.hpcops-shared"
  block:
    - name: Look for the state folder
      ansible.builtin.stat:
        path: "{{ __slurm_step.options.state_dir }}"
      register: __slurm_state_dir
      delegate_to: "{{ __slurm_primary }}"
      run_once: true

    - name: Create the state folder
      ansible.builtin.file:
        path: "{{ __slurm_step.options.state_dir }}"
        state: directory
        owner: slurm
        mode: "0755"
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      when: not __slurm_state_dir.stat.exists

    # As its owner, since NFS commonly gives root no rights.
    - name: Leave a marker on the primary
      ansible.builtin.command:
        argv: [runuser, -u, "{{ __slurm_state_dir.stat.pw_name | default('slurm') }}", --, touch, "{{ __slurm_marker }}"]
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      changed_when: false

    - name: Look for it on each backup
      ansible.builtin.wait_for:
        path: "{{ __slurm_marker }}"
        timeout: "{{ __slurm_step.options.timeout }}"
        msg: >-
          {{ item }} does not share StateSaveLocation with {{ __slurm_primary }}, so it would take over with no jobs.
          Mount {{ __slurm_step.options.state_dir }} on both from shared storage,
          or set StateSaveLocation in slurm_config.
      delegate_to: "{{ item }}"
      loop: "{{ __slurm_step.options.backups }}"
      run_once: true
  always:
    - name: Remove the marker
      ansible.builtin.command:
        argv: [runuser, -u, "{{ __slurm_state_dir.stat.pw_name | default('slurm') }}", --, rm, -f, "{{ __slurm_marker }}"]
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      changed_when: false
