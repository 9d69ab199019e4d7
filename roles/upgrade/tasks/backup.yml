---
- name: Back up the cluster
  block:
    - name: Take the backup
      ansible.builtin.include_role:
        name: hpcops.cluster.backup

    - name: Store the backup's name
      ansible.builtin.set_fact:
        __upgrade_backup: {backup: "{{ backup_result.name }}"}
  rescue:
    - name: Store the backup's error message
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

- name: Run the next upgrade step
  ansible.builtin.include_tasks: "{{ __upgrade_next.tasks }}.yml"
  when: __upgrade_next.step | length > 0
