---
- name: Clean up after the restore
  block:
    - name: Remove the temporary files
      hpcops.cluster._restore_host:
        step: end
        request: "{{ item }}"
      loop: "{{ __restore_hosts.requests }}"
      loop_control:
        label: "{{ item.host }}"
      delegate_to: "{{ item.host }}"
  always:
    - name: Release the cluster's lock
      hpcops.cluster._operation:
        name: restore
        step: end
      delegate_to: "{{ __restore_wanted.primary }}"
