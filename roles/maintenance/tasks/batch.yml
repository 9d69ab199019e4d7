---
- name: Drain nodes and wait until some have no jobs # noqa: run-once[task]
  hpcops.cluster._step:
    name: maintenance
    options:
      step: next
  delegate_to: "{{ maintenance_controller }}"
  run_once: true
  register: __maintenance_batch
  when: __maintenance_batch.remaining | default(0) > 0

- name: Update the drained nodes that have no jobs
  ansible.builtin.include_tasks: node.yml
  when: __maintenance_node in __maintenance_batch.ready | default({})
