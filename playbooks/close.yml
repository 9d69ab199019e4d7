---
# ansible-playbook -i INVENTORY hpcops.cluster.close -e close_period=last-month
- name: Close a month's bill
  hosts: "{{ groups['slurm_controller'] | default([]) or 'localhost' }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Close the month
      ansible.builtin.import_role:
        name: hpcops.cluster.report
        tasks_from: close
