---
- name: Publish the report
  delegate_to: "{{ report_publish_host }}"
  run_once: true
  block:
    - name: Copy the report's files
      ansible.builtin.copy:
        src: "{{ __report_written.dir }}/{{ item }}"
        # The trailing slash makes the module create a missing folder.
        dest: "{{ report_publish_dir }}/{{ item | dirname }}/"
        mode: "0644"
      loop: "{{ __report_written.files }}"

    - name: Find old snapshots
      ansible.builtin.find:
        paths: "{{ report_publish_dir }}/snapshots"
        patterns: report-[0-9]{8}T[0-9]{6}Z\.json$
        use_regex: true
        age: "{{ report_snapshot_days }}d"
      register: __report_old
      when: report_snapshots | bool and report_snapshot_days | int > 0

    - name: Remove old snapshots
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ __report_old.files | default([]) | map(attribute='path') }}"
