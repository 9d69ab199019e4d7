---
- name: Read or generate the JWT key
  hpcops.cluster._jwt_key:
    step: obtain
  delegate_to: "{{ __slurm_step.options.holder }}"
  run_once: true
  ignore_unreachable: false
  # no_log: with -vvv, the connection plugin would print the key.
  no_log: true

- name: Install the JWT key
  hpcops.cluster._jwt_key:
    step: install
    paths: "{{ __slurm_own.paths }}"
  any_errors_fatal: true
  when: inventory_hostname in __slurm_step.hosts
