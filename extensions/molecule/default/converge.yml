---
- name: Configure the cluster
  ansible.builtin.import_playbook: hpcops.cluster.site

- name: Report on it
  ansible.builtin.import_playbook: hpcops.cluster.report

- name: Use the facts that the report left
  hosts: slurm_controller
  gather_facts: false
  tasks:
    - name: Check that they are the recorded cluster's
      ansible.builtin.assert:
        that: ansible_facts['slurm'].gpus.by_type.h100.total == 6 * 8
