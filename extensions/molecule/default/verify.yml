---
- name: Check the written files
  hosts: slurm_controller
  gather_facts: false
  vars:
    slurm_conf: "{{ lookup('ansible.builtin.file', demo_out ~ '/slurm.conf').splitlines() }}"
    gres_conf: "{{ lookup('ansible.builtin.file', demo_out ~ '/gres.conf').splitlines() }}"
    cluster: "{{ (lookup('ansible.builtin.file', demo_out ~ '/report.json') | from_json).clusters[0] }}"
  tasks:
    - name: Check that equal nodes share a line
      ansible.builtin.assert:
        that:
          - slurm_conf | select('match', 'NodeName=') | map('split') | map('first') | list == names
          - "'NodeName=gpu[13-18] Name=gpu Type=h100 File=/dev/nvidia[0-7]' in gres_conf"
      vars:
        names: ["NodeName=cpu[01-18]", "NodeName=gpu[01-12]", "NodeName=gpu[13-18]"]

    - name: Check that the report is of the same nodes, and whole
      ansible.builtin.assert:
        that:
          - cluster.slurm.nodes.total == groups['slurm_compute'] | length
          - cluster.slurm.gpus.total == 12 * 4 + 6 * 8
          - cluster.slurm.nodes.problems | map(attribute='name') | sort == ['cpu03', 'cpu04', 'cpu11', 'gpu07']
          - cluster.budgets | length == 5
          - cluster.errors == {}
