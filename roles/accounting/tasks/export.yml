---
- name: Read the accounts, users and QOS
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  hpcops.cluster.slurm_accounts_info:
    cluster: "{{ slurm_cluster_name | default(omit, true) }}"
  register: __accounting_existing

- name: Store the accounts and QOS in accounting_exported
  ansible.builtin.set_fact:
    accounting_exported:
      slurm_accounts: "{{ __accounting_existing.accounts }}"
      slurm_qos: "{{ __accounting_existing.qos }}"
