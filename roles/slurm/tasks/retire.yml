---
# Runs after main.yml on the same hosts. All other changes are complete, and the cluster's lock is released.
- name: Drain the retired nodes and wait for their jobs
  hpcops.cluster._slurm_retire:
    host: "{{ __slurm_primary_survey.host }}"
    step: drain
    nodes: "{{ __slurm_plan.drain.nodes }}"
    wait: "{{ __slurm_plan.drain.wait }}"
  register: __slurm_drained
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  when: __slurm_primary in ansible_play_hosts and __slurm_plan.drain.nodes | length > 0

- name: Remove the retired nodes that have no jobs
  ansible.builtin.include_tasks: main.yml
  when: __slurm_drained.can_go | default([]) | length > 0
