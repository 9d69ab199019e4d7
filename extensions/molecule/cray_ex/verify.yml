---
- name: Check the written files
  hosts: slurm_controller
  gather_facts: false
  vars:
    slurm_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/slurm.conf').splitlines() }}"
    gres_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/gres.conf').splitlines() }}"
  tasks:
    - name: Check that the enabled compute nodes alone are there, with nothing of an XC
      ansible.builtin.assert:
        that:
          - slurm_conf | select('match', 'NodeName=') | map('regex_replace', ' RealMemory=[0-9]+', '') | list == expected
          - "'NodeName=nid[001001-001002] Name=gpu File=/dev/nvidia[0-3]' in gres_conf"
          - slurm_conf | select('search', 'cray') | list == []
      vars:
        expected:
          - NodeName=nid[000001-000003,000005-000006] CPUs=256 Sockets=2 CoresPerSocket=64 ThreadsPerCore=2
          - NodeName=nid[001001-001002] CPUs=128 Sockets=1 CoresPerSocket=64 ThreadsPerCore=2 Gres=gpu:4
