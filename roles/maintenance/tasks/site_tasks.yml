---
- name: Gather facts for maintenance_tasks
  ansible.builtin.setup:

- name: Include maintenance_tasks
  ansible.builtin.include_tasks:
    file: "{{ __maintenance_task_files | select('file') | first }}"
    apply:
      # This role's module defaults must not apply to the site's tasks.
      module_defaults:
        group/hpcops.cluster.slurm: {}

- name: Run the notified handlers while the node is drained
  ansible.builtin.meta: flush_handlers
