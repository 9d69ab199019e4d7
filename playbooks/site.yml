---
# The patterns are regular expressions, so that Ansible does not warn of each group that a site has no use for.
- name: Find out what the nodes are
  hosts: ["~(slurm_compute|cray_admin|moab_server)$"]
  gather_facts: false
  become: &become "{{ slurm_manage_packages | default(true) | bool or slurm_manage_services | default(true) | bool }}"
  roles:
    - hpcops.cluster.hardware

- name: Configure Slurm
  hosts: [slurm_controller, "~slurm_(controller|database|compute|login)$"]
  gather_facts: false
  become: *become
  roles:
    - hpcops.cluster.slurm

- name: Apply accounts and budgets
  hosts: slurm_controller[0]
  gather_facts: false
  become: *become
  tasks:
    - name: Apply accounts and budgets
      ansible.builtin.include_role:
        name: hpcops.cluster.accounting
      when: slurm_manage_services | default(true) | bool
