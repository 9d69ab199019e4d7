---
# Which nodes come next depends on the jobs of the moment, which `serial` cannot follow. Ansible has no `while`, and
# limits how deep a file may include itself, so each level runs many rounds. A round finishes at least one node.
- name: Run rounds
  ansible.builtin.include_tasks: round.yml
  loop: "{{ range([__maintenance_round.remaining, 25] | min) | list }}"
  loop_control:
    loop_var: __maintenance_count

- name: Run more rounds
  ansible.builtin.include_tasks: rounds.yml
  when: __maintenance_goes_on
