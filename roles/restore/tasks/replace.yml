---
- name: Renew the cluster's lock
  ansible.builtin.import_tasks: lock.yml

- name: Save and replace the database
  hpcops.cluster._restore_host:
    step: replace_database
    request: "{{ item }}"
  loop: "{{ __restore_checked.databases }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_loaded

- name: Choose the next job id
  hpcops.cluster._restore_plan:
    stage: controllers
  register: __restore_controllers

- name: Save and replace the controllers' files and state
  hpcops.cluster._restore_host:
    step: replace_controller
    request: "{{ item }}"
  loop: "{{ __restore_controllers.requests | default([]) }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_replaced

- name: Allow the daemons to start again
  hpcops.cluster._restore_host:
    step: release
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
