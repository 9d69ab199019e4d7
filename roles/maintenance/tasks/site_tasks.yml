---
- name: Gather facts for the site's tasks
  ansible.builtin.setup:

- name: Include the site's tasks
  ansible.builtin.include_tasks:
    file: "{{ __maintenance_task_files | select('file') | first }}"
    apply:
      # Our defaults are not for them.
      module_defaults:
        group/hpcops.cluster.slurm: {}

- name: Run their handlers while the node is drained
  ansible.builtin.meta: flush_handlers
