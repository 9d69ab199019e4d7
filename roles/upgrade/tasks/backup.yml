---
- name: Back up the cluster
  block:
    - name: Take the backup
      ansible.builtin.include_role:
        name: hpcops.cluster.backup

    - name: Keep its name
      ansible.builtin.set_fact:
        __upgrade_backup: {backup: "{{ backup_result.name }}"}
  rescue:
    - name: Keep the cause of its failure
      ansible.builtin.set_fact:
        __upgrade_backup: {error: "the backup failed. {{ ansible_failed_result.msg | default('') }}"}

- name: Record the upgrade's progress
  hpcops.cluster._upgrade_next:
    phase: "{{ __upgrade_phase }}"
    taken: "{{ __upgrade_next.step }}"
    answer: "{{ __upgrade_backup }}"
  register: __upgrade_next
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true

- name: Take the next step
  ansible.builtin.include_tasks: "{{ __upgrade_next.tasks }}.yml"
  when: __upgrade_next.step | length > 0
