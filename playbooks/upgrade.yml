---
# plugins/plugin_utils/_upgrade/stages.py lists the steps of each play. A play that has no steps left has no hosts.
# These host patterns avoid Ansible's warning about each group that the inventory does not define.
- name: Check the cluster and the new release
  hosts: [slurm_controller, "~slurm_(controller|database|compute|login|rest)$"]
  vars: {__upgrade_play: check}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: &steps
    - name: Take the steps of this stage
      ansible.builtin.import_role:
        name: hpcops.cluster.upgrade
        rolespec_validate: false

- name: Rehearse the upgrade, and back up the cluster
  hosts: &remaining "{{ hostvars[groups['slurm_controller'][0]].__operation.result[__upgrade_play] | default(['!all']) }}"
  vars: {__upgrade_play: prepare}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps

- name: Raise the timeouts, stop slurmdbd and convert the database
  hosts: *remaining
  vars: {__upgrade_play: database}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps

- name: Upgrade the controllers and the database hosts, or roll back after a failure
  hosts: *remaining
  vars: {__upgrade_play: controllers}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps

- name: Upgrade the nodes
  hosts: *remaining
  serial: &batch_size "{{ upgrade_batch_size | default(hostvars[groups['slurm_controller'][0]].upgrade_batch_size) | default([1, '25%']) }}"
  vars: {__upgrade_play: nodes}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps

- name: Upgrade the login and REST hosts
  hosts: *remaining
  serial: *batch_size
  vars: {__upgrade_play: clients}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps

- name: Restore the timeouts, confirm that nothing was lost, and clean up
  hosts: [slurm_controller, "~slurm_(controller|database)$"]
  vars: {__upgrade_play: end}
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  tasks: *steps
