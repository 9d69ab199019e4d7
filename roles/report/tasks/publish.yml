---
- name: Publish the report
  delegate_to: "{{ report_publish_host }}"
  run_once: true
  block:
    - name: Make a private file for the report's archive
      ansible.builtin.tempfile:
        prefix: hpcops-report.
      register: __report_archive

    - name: Copy the report's files as one archive
      ansible.builtin.copy:
        src: "{{ __report_written.archive }}"
        dest: "{{ __report_archive.path }}"
        mode: "0600"

    - name: Write the report's files, and remove outdated statements and snapshots
      hpcops.cluster._report_publish:
        archive: "{{ __report_archive.path }}"
        dir: "{{ report_publish_dir }}"
