---
- name: Check the written inventory
  hosts: slurm_controller
  gather_facts: false
  vars_files:
    - "{{ import_dir }}/group_vars/all/slurm.yml"
    - "{{ import_dir }}/group_vars/all/slurm_accounts.yml"
  tasks:
    - name: Check that the hosts are in their groups
      ansible.builtin.assert:
        that:
          - written.slurm_controller.hosts | list == ['head']
          - written.slurm_compute.hosts | list == ['cpu[08:10]', 'gpu1']
      vars:
        written: "{{ lookup('ansible.builtin.file', import_dir ~ '/hosts.yml') | from_yaml }}"

    - name: Check that each DEFAULT is filled in, and that a time stays text
      ansible.builtin.assert:
        that:
          - slurm_cluster_name == 'demo'
          - slurm_config.KillWait == 45
          - slurm_nodes | map(attribute='name') | list == ['cpu[08-10]', 'gpu1']
          - slurm_nodes | map(attribute='CoresPerSocket') | list == [8, 8]
          - slurm_nodes | map(attribute='RealMemory') | list == [64000, 256000]
          - slurm_partitions | map(attribute='MaxTime') | list == ['24:00:00', '2-0']
          - slurm_gres_config | map(attribute='File') | list == ['/dev/nvidia[2-3]']

    - name: Check that the accounts come with their users
      ansible.builtin.assert:
        that:
          - users | sort == ['biology', 'climate', 'language', 'physics', 'teaching', 'vision']
          - users.physics == ['phys1', 'phys2']
      vars:
        users: "{{ slurm_accounts | selectattr('users', 'defined') | items2dict(key_name='name', value_name='users') }}"
