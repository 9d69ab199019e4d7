---
- name: Verify that Slurm allocates and records GPUs correctly
  hosts: "{{ verify_hosts | default('slurm_controller') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Test each cluster from its first host
      ansible.builtin.include_role:
        name: hpcops.cluster.verify
      vars:
        __verify_clusters: >-
          {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='slurm_cluster_name', default='') | list }}
      when: ansible_play_hosts[__verify_clusters.index(slurm_cluster_name | default(''))] == inventory_hostname
