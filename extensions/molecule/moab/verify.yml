---
- name: Check the written files
  hosts: slurm_controller
  gather_facts: false
  vars:
    slurm_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/slurm.conf').splitlines() }}"
    gres_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/gres.conf').splitlines() }}"
  tasks:
    - name: Check that Moab's features and partitions are carried over
      ansible.builtin.assert:
        that:
          - slurm_conf | select('match', 'NodeName=nyx\\[1-7\\] CPUs=24 .* Features=flux,ib$') | list | length == 1
          - slurm_conf | select('match', 'PartitionName=') | list == partitions
          - gres_conf | select('match', 'NodeName=') | list == []
      vars:
        partitions:
          - PartitionName=flux Nodes=nyx[1-7,10,20,30,40,50,60] Default=YES
          - PartitionName=fluxoe Nodes=nyx[51-52] DefMemPerCPU=5066
          - PartitionName=fluxod Nodes=nyx41 DefMemPerCPU=5066

- name: Check the report, under the example's policy
  hosts: moab_server
  gather_facts: false
  vars_files:
    - ../../../examples/moab/group_vars/moab_server.yml
  roles:
    - hpcops.cluster.report
  tasks:
    - name: Check that it lists the account's own idle nodes
      ansible.builtin.assert:
        that:
          - lines | select('match', 'nyx') | list == ['nyx50 Idle flux,foe,smith', 'nyx51 Idle flux,smith']
      vars:
        lines: "{{ lookup('ansible.builtin.file', report_dir ~ '/report.txt').splitlines() }}"
