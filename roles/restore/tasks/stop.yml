---
- name: Create a temporary folder for the archive pieces
  hpcops.cluster._restore_host:
    step: prepare
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_prepared

- name: List the archive pieces to transfer
  hpcops.cluster._restore_plan:
    stage: moves
  register: __restore_moves

- name: Transfer the archive pieces to the hosts
  ansible.builtin.import_role:
    name: hpcops.cluster.backup
    tasks_from: move
  vars:
    __backup_moving: "{{ __restore_moves.moves | default([]) }}"

- name: Verify the archive pieces on the hosts
  hpcops.cluster._restore_host:
    step: verify
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"

- name: Renew the cluster's lock
  ansible.builtin.import_tasks: lock.yml

- name: Stop the daemons, and save the existing files
  hpcops.cluster._restore_host:
    step: hold
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_held
