---
- name: Read the node's boot id and clock
  ansible.builtin.shell: cat /proc/sys/kernel/random/boot_id && date +%s
  register: __maintenance_boot
  changed_when: false

- name: Record the update, and confirm that the node is still drained and empty
  hpcops.cluster._step:
    name: maintenance
    options:
      step: updated
      node: "{{ __maintenance_node }}"
      boot_id: "{{ __maintenance_boot.stdout_lines[0] }}"
      clock: "{{ __maintenance_boot.stdout_lines[1] }}"
      hardware: "{{ __maintenance_before.ansible_facts.node_hardware | default(none) }}"
  delegate_to: "{{ maintenance_controller }}"
  throttle: 8
  register: __maintenance_updated
  vars:
    __maintenance_cause: message

- name: Reboot
  ansible.builtin.reboot:
    msg: Rolling update
    reboot_timeout: "{{ maintenance_reboot_timeout }}"
  when: maintenance_reboot | bool and __maintenance_updated.reboot_due
  vars:
    __maintenance_cause: reboot

# The controller takes minutes to notice a dead slurmd, so only a new registration proves that slurmd works.
- name: Restart slurmd
  ansible.builtin.systemd_service:
    name: slurmd
    state: restarted
  when: not maintenance_reboot | bool and __maintenance_updated.reboot_due
