---
- name: Restore the cluster from a backup
  # The nodes are only asked which jobs they run.
  hosts: [slurm_controller, "~slurm_(controller|database|compute)$"]
  gather_facts: false
  strategy: linear
  become: true
  tasks:
    - name: Restore the cluster
      ansible.builtin.import_role:
        name: hpcops.cluster.restore
        # The role checks each variable as it reads it, which saves a task on every node.
        rolespec_validate: false
