---
# plugins/plugin_utils/_upgrade/stages.py lists the stages of each play, and the stages of a rollback.
# Each play has only the hosts that its steps need, since a task costs time on every host of its play.
# These host patterns avoid Ansible's warning about each group that the inventory does not define.
- name: Check the cluster and the new release
  hosts: [slurm_controller, "~slurm_(controller|database|compute|login|rest)$"]
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check that every host can take the new release
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: check

- name: Rehearse, back up, and upgrade the database and the controllers
  hosts: [slurm_controller, "~slurm_(controller|database)$"]
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks:
    - name: Rehearse, back up, convert the database, install the new release and restart the controllers
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: core

- name: Upgrade the nodes
  hosts: "{{ ['slurm_compute'] | select('in', groups) | list or ['!all'] }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  serial: "{{ upgrade_batch_size | default(hostvars[groups['slurm_controller'][0]].upgrade_batch_size) | default([1, '25%']) }}"
  tasks:
    - name: Install the new release on a batch of nodes, and restart slurmd
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: nodes

- name: Upgrade the login and REST hosts
  hosts: "{{ ['slurm_rest', 'slurm_login'] | select('in', groups) | list or ['!all'] }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  serial: "{{ upgrade_batch_size | default(hostvars[groups['slurm_controller'][0]].upgrade_batch_size) | default([1, '25%']) }}"
  tasks:
    - name: Install the new release on a batch of login and REST hosts
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: clients

- name: Finish the upgrade
  hosts: [slurm_controller, "~slurm_(controller|database)$"]
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks:
    - name: Restore the timeouts, confirm that nothing was lost, and clean up
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: end
