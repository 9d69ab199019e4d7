---
- name: Read the nodes' and the database host's own files
  hosts: "{{ ['slurm_compute', 'slurm_database'] | select('in', groups) | list or ['!all'] }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read them
      ansible.builtin.import_role:
        name: hpcops.cluster.import
        tasks_from: own_files

- name: Write an inventory from the controller's configuration
  hosts: "{{ 'slurm_controller[0]' if groups.get('slurm_controller') else 'all' }}"
  gather_facts: false
  tasks:
    - name: Check that the controller is known
      ansible.builtin.assert:
        that: ansible_play_hosts_all | length == 1
        fail_msg: The inventory has several hosts. Put the Slurm controller in the group slurm_controller.
        quiet: true
      run_once: true # noqa: run-once[task]

    - name: Import
      ansible.builtin.import_role:
        name: hpcops.cluster.import
