---
- name: Check the accounts, QOS and budgets
  hpcops.cluster._accounting_plan:
  register: __accounting_plan

# Check mode creates nothing here, so that main.yml shows the complete plan.
- name: Create the accounts and QOS that the new configuration relies on
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ [slurm_timeout | default(0) | int, 600] | max }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  hpcops.cluster.slurm_accounts:
    accounts: "{{ __accounting_plan.early_accounts }}"
    qos: "{{ __accounting_plan.early_qos }}"
    cluster: "{{ slurm_cluster_name }}"
    prepare: true
  when:
    - not ansible_check_mode
    - __accounting_plan.early_accounts is truthy or __accounting_plan.early_qos is truthy
