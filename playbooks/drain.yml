---
- name: Drain, resume or down nodes
  hosts: slurm_controller[0]
  gather_facts: false
  strategy: linear
  become: true
  tasks:
    - name: Set the nodes' state
      ansible.builtin.import_role:
        name: hpcops.cluster.operation
      vars:
        __operation_name: "{{ 'resume' if drain_state | default('') == 'resumed' else 'drain' }}"
