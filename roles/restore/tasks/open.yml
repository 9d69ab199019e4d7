---
- name: Read the variables
  hpcops.cluster._restore_plan:
    stage: find
  register: __restore_wanted

- name: Find the backup and verify it
  hpcops.cluster._backup_store:
    step: open
    request: "{{ __restore_wanted.store }}"
  delegate_to: "{{ __restore_wanted.store_host }}"
  become: false
  register: __restore_opened

- name: Share it out among the hosts
  hpcops.cluster._restore_plan:
    stage: hosts
  register: __restore_hosts

- name: Fetch what the control node needs
  ansible.builtin.import_role:
    name: hpcops.cluster.backup
    tasks_from: move
  vars:
    __backup_moving: "{{ __restore_hosts.moves }}"

- name: Look at what is there
  hpcops.cluster._restore_host:
    step: inspect
    request: "{{ item }}"
  loop: "{{ __restore_hosts.requests }}"
  loop_control:
    label: "{{ item.host }}"
  delegate_to: "{{ item.host }}"
  register: __restore_inspected
