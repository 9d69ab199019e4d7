---
# Each play has only the hosts that its steps need, since a task costs time on every host of its play.
# The patterns are written so that Ansible does not warn of each group that a site has no use for.
- name: Check the cluster and the new release
  hosts: [slurm_controller, "~slurm_(controller|database|compute|login|rest)$"]
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks:
    - name: Take the steps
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
    - name: Take the steps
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
    - name: Take the steps
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: nodes

- name: Upgrade the clients
  hosts: "{{ ['slurm_rest', 'slurm_login'] | select('in', groups) | list or ['!all'] }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  serial: "{{ upgrade_batch_size | default(hostvars[groups['slurm_controller'][0]].upgrade_batch_size) | default([1, '25%']) }}"
  tasks:
    - name: Take the steps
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
    - name: Take the steps
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false
      vars:
        __upgrade_phase: end
