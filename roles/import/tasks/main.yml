---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [import]
  run_once: true

- name: Read the cluster
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  block:
    - name: Read the controller's files
      hpcops.cluster.slurm_config_info:
        path: "{{ __import_config_dir }}/slurm.conf"
        gather_subset: [variables]
      register: __import_info

    - name: Read the accounts
      ansible.builtin.include_role:
        name: hpcops.cluster.accounting
        tasks_from: export
      when: __import_has_accounts

- name: Work out the inventory
  ansible.builtin.set_fact:
    __import_inventory: >-
      {{ __import_info | hpcops.cluster._import_files(hostvars, groups, __import_dir, import_overwrite | bool,
                                                      accounting_exported if __import_has_accounts else {}) }}

- name: Write it on the control node
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
  block:
    - name: Make the inventory's folder # noqa: risky-file-permissions (the user's umask holds)
      ansible.builtin.file:
        path: "{{ __import_dir }}/group_vars/all"
        state: directory

    - name: Write the inventory's files # noqa: risky-file-permissions
      ansible.builtin.copy:
        dest: "{{ item['path'] }}"
        content: "{{ item['content'] }}"
        backup: "{{ item['backup'] }}"
      loop: "{{ __import_inventory['files'] }}"
      loop_control:
        label: "{{ item['path'] }}"

- name: Report the next steps
  ansible.builtin.debug:
    msg: "{{ __import_inventory['notes'] + [__import_next_step] }}"
