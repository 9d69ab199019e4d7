---
- name: Gather facts for maintenance_tasks
  ansible.builtin.setup:

- name: Include maintenance_tasks
  ansible.builtin.include_tasks:
    file: "{{ __maintenance_plan.tasks_file }}"
    apply:
      # This role's module defaults must not apply to the site's tasks.
      module_defaults:
        hpcops.cluster.hardware_facts: {}

- name: Run the notified handlers while the node is drained
  ansible.builtin.meta: flush_handlers
