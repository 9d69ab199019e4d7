---
- name: Find or make the JWT key
  hpcops.cluster._jwt_key:
    step: obtain
  delegate_to: "{{ __slurm_step.options.holder }}"
  run_once: true
  ignore_unreachable: false
  # With -vvv, the connection would show what the module prints.
  no_log: true

- name: Install the JWT key
  hpcops.cluster._jwt_key:
    step: install
    paths: "{{ __slurm_own.paths }}"
  any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
