---
# For another role: the data alone, on hosts that have Slurm. It asks no node, and leaves the daemons stopped.
- name: Restore the data
  run_once: true
  ignore_unreachable: false
  vars:
    __restore_is_whole: false
  block:
    - name: Open the backup
      ansible.builtin.import_tasks: open.yml

    - name: Check the restore
      ansible.builtin.import_tasks: check.yml

    - name: Replace the data
      when: not ansible_check_mode
      block:
        - name: Stop the daemons
          ansible.builtin.import_tasks: stop.yml

        - name: Replace what they read
          ansible.builtin.import_tasks: replace.yml

        - name: Report
          ansible.builtin.import_tasks: report.yml
      always:
        - name: Clear up
          ansible.builtin.import_tasks: end.yml
