---
- name: Read the restore settings
  hpcops.cluster._restore_plan:
    stage: find
  register: __restore_wanted

- name: Check that no conflicting operation is running or unfinished
  hpcops.cluster._operation:
    name: restore
    step: check
  delegate_to: "{{ __restore_wanted.primary }}"

- name: Find the backup and verify it
  hpcops.cluster._backup_store:
    step: open
    request: "{{ __restore_wanted.store }}"
  delegate_to: "{{ __restore_wanted.store_host }}"
  become: false
  register: __restore_opened

- name: Decide which parts each host receives
  hpcops.cluster._restore_plan:
    stage: hosts
  register: __restore_hosts

- name: Fetch the parts that the control node needs
  ansible.builtin.import_role:
    name: hpcops.cluster.backup
    tasks_from: move
  vars:
    __backup_moving: "{{ __restore_hosts.moves }}"

- name: Inspect the existing state and database
  hpcops.cluster._restore_host:
    step: inspect
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_inspected
