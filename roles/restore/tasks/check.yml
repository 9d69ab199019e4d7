---
- name: Check that the backup can be restored
  hpcops.cluster._restore_plan:
    stage: check
  register: __restore_checked

- name: Report what has happened since the backup
  ansible.builtin.debug:
    msg: "{{ __restore_checked.said }}"

- name: Take the cluster's lock
  ansible.builtin.import_tasks: lock.yml
