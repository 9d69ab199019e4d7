---
- name: Gather facts for the site's tasks
  ansible.builtin.setup:

- name: Include the site's tasks
  ansible.builtin.include_tasks: "{{ __maintenance_task_files | select('file') | first }}"

- name: Run their handlers while the node is drained
  ansible.builtin.meta: flush_handlers
