---
- name: Release the cluster's lock
  hpcops.cluster._operation:
    name: upgrade
    step: end
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true

- name: Summarize the upgrade
  hpcops.cluster._upgrade_next:
    phase: outcome
  register: upgrade_result
  run_once: true

- name: Report what was found and done during the upgrade
  ansible.builtin.debug:
    msg: "{{ upgrade_result.summary }}"
  run_once: true
  when: upgrade_result.summary | length > 0

- name: Report why the upgrade failed
  ansible.builtin.fail:
    msg: "{{ upgrade_result.failure }}"
  run_once: true
  when: upgrade_result.failure | length > 0
