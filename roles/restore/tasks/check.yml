---
- name: Check the restore
  hpcops.cluster._restore_plan:
    stage: check
  register: __restore_checked

- name: Report what has happened since the backup
  ansible.builtin.debug:
    msg: "{{ __restore_checked.said }}"

- name: Take the cluster's lock
  hpcops.cluster._slurm_lock:
    config_dir: "{{ __restore_checked.config_dir }}"
    claim: "{{ __restore_checked.claim }}"
    state: present
  delegate_to: "{{ __restore_checked.primary }}"
  when: __restore_checked.claim is truthy
