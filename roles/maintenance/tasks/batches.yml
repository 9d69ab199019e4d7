---
# A batch finishes at least one node.
- name: Run the next batches
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ range([__maintenance_loop_length, __maintenance_batch.remaining | default(0)] | min) | list }}"
  loop_control:
    loop_var: __maintenance_batch_number
