---
- name: Release the cluster's lock
  hpcops.cluster._operation:
    name: upgrade
    step: end
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true

- name: Sum up the run
  hpcops.cluster._upgrade_next:
    phase: outcome
  register: upgrade_result
  run_once: true

- name: Report what was found and done
  ansible.builtin.debug:
    msg: "{{ upgrade_result.summary }}"
  run_once: true
  when: upgrade_result.summary | length > 0

- name: Report the failure
  ansible.builtin.fail:
    msg: "{{ upgrade_result.failure }}"
  run_once: true
  when: upgrade_result.failure | length > 0
