---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [import]
  run_once: true

- name: Read the cluster's configuration and accounts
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

- name: List the controller's other files
  ansible.builtin.import_tasks: own_files.yml

- name: Choose the files to copy
  hpcops.cluster._slurm_import:
    step: choose
    folder: "{{ __import_dir }}"
  register: __import_chosen

- name: Copy each file version from one host
  hpcops.cluster._slurm_own_files_info:
    config_dir: "{{ item['folder'] }}"
    copy: "{{ item['files'] }}"
  delegate_to: "{{ item['host'] }}"
  loop: "{{ __import_chosen['copies'] }}"
  register: __import_copied
  # no_log: -v would print megabytes. The next task reports any failure.
  no_log: true
  failed_when: false
  ignore_unreachable: true

- name: Write the inventory on the control node
  hpcops.cluster._slurm_import:
    step: write
    folder: "{{ __import_dir }}"
    overwrite: "{{ import_overwrite }}"
    accounts: "{{ accounting_exported if __import_has_accounts else {} }}"
  register: __import_inventory

- name: Report the next steps
  ansible.builtin.debug:
    msg: "{{ __import_inventory['notes'] + [__import_next_step] }}"
