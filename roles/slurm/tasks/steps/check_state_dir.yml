---
- name: Check with a marker file that the controllers share the state folder
  vars:
    __slurm_marker: "{{ __slurm_step.options.state_dir }}/.hpcops-shared"
  block:
    - name: Check whether the state folder exists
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

    # Run as the folder's owner, because NFS commonly denies access to root.
    - name: Create a marker file on the primary controller
      ansible.builtin.command:
        argv: [runuser, -u, "{{ __slurm_state_dir.stat.pw_name | default('slurm') }}", --, touch, "{{ __slurm_marker }}"]
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      changed_when: false

    - name: Wait for the marker file on each backup controller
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
    - name: Remove the marker file
      ansible.builtin.command:
        argv: [runuser, -u, "{{ __slurm_state_dir.stat.pw_name | default('slurm') }}", --, rm, -f, "{{ __slurm_marker }}"]
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      changed_when: false
