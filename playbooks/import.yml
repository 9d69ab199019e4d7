---
- name: Read the controller's settings
  hosts: &controller "{{ 'slurm_controller[0]' if groups.get('slurm_controller') else 'all' }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - name: Check that the inventory identifies the controller
      ansible.builtin.assert:
        that: ansible_play_hosts_all | length == 1
        fail_msg: The inventory has several hosts. Put the Slurm controller in the group slurm_controller.
        quiet: true
      run_once: true # noqa: run-once[task]

    - name: Read the settings from slurm.conf
      ansible.builtin.import_role:
        name: hpcops.cluster.import
        tasks_from: settings

- name: Read the host-specific Slurm files
  hosts: >-
    {{ ['slurm_controller', 'slurm_database', 'slurm_compute', 'slurm_login'] | select('in', groups) | list
       or ['!all'] }}
  gather_facts: false
  strategy: linear
  # any_errors_fatal would also end the run at a host that is off.
  max_fail_percentage: 0
  tasks:
    - name: Read the files that may differ between hosts
      ansible.builtin.import_role:
        name: hpcops.cluster.import
        tasks_from: own_files
      when: __import_settings is not defined

- name: Write an inventory from the cluster's configuration
  hosts: *controller
  gather_facts: false
  strategy: linear
  tasks:
    - name: Import the cluster's configuration
      ansible.builtin.import_role:
        name: hpcops.cluster.import
