---
- name: Discover the hardware
  hpcops.cluster.hardware_facts:
  register: __maintenance_after
  vars:
    __maintenance_cause: message

- name: Check the hardware, and that slurmd has registered
  hpcops.cluster._step:
    name: maintenance
    options:
      step: check
      node: "{{ __maintenance_node }}"
      hardware: "{{ __maintenance_after.ansible_facts.node_hardware }}"
      is_hardware_known: "{{ __maintenance_known | bool }}"
      wait_timeout: "{{ maintenance_check_timeout }}"
  delegate_to: "{{ maintenance_controller }}"
  throttle: 8
  vars:
    __maintenance_cause: message

- name: Run the site's check
  ansible.builtin.command:
    argv: [timeout, --verbose, --kill-after=10, "{{ maintenance_check_timeout }}", sh, -c, "{{ maintenance_check_command }}"]
    expand_argument_vars: false
  changed_when: false
  when: maintenance_check_command | length > 0
  vars:
    __maintenance_cause: output
