---
# For an operation whose first task on other hosts is a step in parallel. This saves an include on every host.
- name: Start the operation
  ansible.builtin.import_tasks: advance.yml

- name: Run the first step
  ansible.builtin.import_tasks: in_parallel.yml
