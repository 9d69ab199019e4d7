---
- name: Drain nodes and wait until some have no jobs # noqa: run-once[task]
  hpcops.cluster._slurm_maintenance:
    step: next
    run: "{{ __maintenance_run }}"
    config_dir: "{{ __maintenance_config_dir }}"
  delegate_to: "{{ maintenance_controller }}"
  run_once: true
  register: __maintenance_round
  # Each call waits five minutes, and the module itself applies maintenance_wait_timeout.
  until: not __maintenance_round.waiting | default(false)
  retries: 100000
  delay: 1
  when: __maintenance_goes_on

- name: Update those nodes
  ansible.builtin.include_tasks: node.yml
  when: __maintenance_node in __maintenance_round.ready | default({})
