---
- name: Check the settings
  ansible.builtin.import_tasks: preflight.yml

- name: Update the nodes
  module_defaults:
    hpcops.cluster._slurm_maintenance:
      name: "{{ maintenance_name }}"
      state_dir: "{{ maintenance_state_dir }}"
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
  block:
    - name: Plan the run
      ansible.builtin.import_tasks: begin.yml

    - name: Work through the nodes
      ansible.builtin.include_tasks: rounds.yml
      when: not ansible_check_mode and __maintenance_goes_on

    - name: Close the run
      ansible.builtin.import_tasks: end.yml
      when: not ansible_check_mode
