---
- name: Check the written files
  hosts: slurm_controller
  gather_facts: false
  vars:
    slurm_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/slurm.conf').splitlines() }}"
    gres_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/gres.conf').splitlines() }}"
  tasks:
    - name: Check that the compute nodes alone are there, with 98% of their memory
      ansible.builtin.assert:
        that:
          - slurm_conf | select('match', 'NodeName=') | map('replace', 'NodeName=', '') | list == expected
      vars:
        expected:
          - nid[00004-00005,00007,00012-00015] CPUs=72 Sockets=2 CoresPerSocket=18 ThreadsPerCore=2 RealMemory=64225 Gres=craynetwork:4
          - nid[00008-00011] CPUs=72 Sockets=2 CoresPerSocket=18 ThreadsPerCore=2 RealMemory=128450 Gres=craynetwork:4
          - nid[00016-00017] CPUs=24 Sockets=1 CoresPerSocket=12 ThreadsPerCore=2 RealMemory=64225 Gres=craynetwork:4,gpu:1
          - nid[00018-00019] CPUs=24 Sockets=1 CoresPerSocket=12 ThreadsPerCore=2 RealMemory=64225 Gres=craynetwork:2,mic:1

    - name: Check the XC's settings and devices
      ansible.builtin.assert:
        that:
          - settings | difference(slurm_conf) == []
          - devices | difference(gres_conf) == []
      vars:
        settings:
          - DefMemPerCPU=891
          - MaxMemPerCPU=128450
          - GresTypes=craynetwork,gpu,mic
          - SelectType=select/cray_aries
          - SelectTypeParameters=CR_CORE_Memory,other_cons_tres
          - SwitchType=switch/cray_aries
          - ProctrackType=proctrack/cray_aries
          - JobContainerType=job_container/cncu
          - SlurmUser=root
          - PartitionName=workq Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE DefaultTime=60 MaxTime=24:00:00
        devices:
          - NodeName=nid[00016-00017] Name=gpu File=/dev/nvidia0
          - NodeName=nid[00018-00019] Name=mic File=/dev/mic0
          - NodeName=nid[00018-00019] Name=craynetwork Count=2
