---
- name: Check the written files
  hosts: slurm_controller
  gather_facts: false
  vars:
    slurm_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/slurm.conf').splitlines() }}"
    gres_conf: "{{ lookup('ansible.builtin.file', slurm_config_dir ~ '/gres.conf').splitlines() }}"
    nodes: "{{ slurm_conf | select('match', 'NodeName=') | map('split') | list }}"
  tasks:
    - name: Check that equal nodes share a line, with the layout that slurmd found
      ansible.builtin.assert:
        that:
          - nodes | map('first') | list == ['NodeName=cpu[1-2]', 'NodeName=gpu1']
          - nodes[0] is superset(['Sockets=2', 'CoresPerSocket=16', 'ThreadsPerCore=1'])

    - name: Check that a little of the memory is left to the system
      ansible.builtin.assert:
        that:
          - 0.9 * 128000 < memory[0] < 128000
          - 0.5 * this_machine | int / 1024 < memory[1] < this_machine | int / 1024
      vars:
        memory: "{{ slurm_conf | join(' ') | regex_findall('RealMemory=([0-9]+)') | map('int') | list }}"
        # gpu1 has no slurmd, so its memory is the kernel's.
        this_machine: "{{ lookup('ansible.builtin.file', '/proc/meminfo').split()[1] }}"

    - name: Check that each GPU has its type and its own device
      ansible.builtin.assert:
        that:
          - nodes[0] | select('match', 'Gres=') | list == []
          - "'Gres=gpu:a40:2,gpu:l40s:1' in nodes[1]"
          - gres_conf | select('match', 'NodeName=') | list == gpus
      vars:
        gpus:
          - NodeName=gpu1 Name=gpu Type=a40 File=/dev/nvidia[0-1]
          - NodeName=gpu1 Name=gpu Type=l40s File=/dev/nvidia2
