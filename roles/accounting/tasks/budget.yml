---
- name: Look for mistyped variables
  hpcops.cluster._slurm_variables:
    roles: [accounting]
  run_once: true

- name: Check the budget
  hpcops.cluster._accounting_plan:
    only: "{{ accounting_budget }}"
  register: __accounting_plan

- name: Apply the budget
  module_defaults:
    group/hpcops.cluster.slurm:
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout | default(omit, true) }}"
      option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  block:
    - name: Take the cluster's lock
      hpcops.cluster._operation:
        name: budget
        step: begin
        config_dir: &config_dir "{{ slurm_config_dir | default('/etc/slurm', true) }}"

    - name: Set the budget
      ansible.builtin.include_tasks: set_budgets.yml
      vars:
        __accounting_task: "{{ __accounting_plan.budget_tasks[0] }}"
  always:
    - name: Release the cluster's lock
      hpcops.cluster._operation:
        name: budget
        step: end
        config_dir: *config_dir

- name: Show the budget
  ansible.builtin.debug:
    msg: "{{ __accounting_budgets.budgets[0] }}"

- name: Report that the inventory declares a different budget
  ansible.builtin.debug:
    msg: The inventory also gives this account a budget. Change it there too, or the next site.yml puts it back.
  when: __accounting_plan.overrides_inventory
