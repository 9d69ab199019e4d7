---
- name: Read the controller's settings
  hosts: &controller "{{ 'slurm_controller[0]' if groups.get('slurm_controller') else 'all' }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - name: Check that the controller is known
      ansible.builtin.assert:
        that: ansible_play_hosts_all | length == 1
        fail_msg: The inventory has several hosts. Put the Slurm controller in the group slurm_controller.
        quiet: true
      run_once: true # noqa: run-once[task]

    - name: Read them
      ansible.builtin.import_role:
        name: hpcops.cluster.import
        tasks_from: settings

- name: Read the other hosts' own files
  hosts: >-
    {{ ['slurm_controller', 'slurm_database', 'slurm_compute', 'slurm_login'] | select('in', groups) | list
       or ['!all'] }}
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - name: Read them
      ansible.builtin.import_role:
        name: hpcops.cluster.import
        tasks_from: own_files
      when: __import_settings is not defined

- name: Write an inventory from what was read
  hosts: *controller
  gather_facts: false
  strategy: linear
  tasks:
    - name: Import
      ansible.builtin.import_role:
        name: hpcops.cluster.import
