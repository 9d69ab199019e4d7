---
- name: Check what is read and what would be written
  hosts: slurm_controller
  gather_facts: false
  tasks:
    - name: Export the accounts
      ansible.builtin.import_role:
        name: hpcops.cluster.accounting
        tasks_from: export

    - name: Check that they are the declared ones
      ansible.builtin.assert:
        that:
          - exported | map(attribute='name') | list == slurm_accounts | map(attribute='name') | list
          - exported | map(attribute='users', default=[]) | list == slurm_accounts | map(attribute='users', default=[]) | list
      vars:
        exported: "{{ accounting_exported.slurm_accounts | sort(attribute='name') }}"

    - name: Plan the budgets as they were recorded
      hpcops.cluster.slurm_budget:
        budgets:
          - {account: biology, amount: 30000}
          - {account: language, amount: 125000}
          - {account: physics, amount: 40000}
          - {account: teaching, amount: 3000}
          - {account: vision, amount: 40000}
        rates: "{{ slurm_rates }}"
        bin_dir: "{{ slurm_bin_dir }}"
      check_mode: true
      register: budget

    - name: Check that they have the recorded limits
      ansible.builtin.assert:
        that: budget.budgets | map(attribute='limit.minutes') | max == 675000000000

    - name: Plan a new user
      hpcops.cluster.slurm_accounts:
        accounts: [{name: climate, parent: science, users: [clim1, clim2]}]
        bin_dir: "{{ slurm_bin_dir }}"
      check_mode: true
      register: planned

    - name: Check that only that user would be added
      ansible.builtin.assert:
        that:
          - planned is changed
          - planned.plan | map('to_json') | reject('search', 'clim2') | list == []

    - name: Apply one more account
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: hpcops.cluster.accounting
          vars:
            slurm_accounts: [{name: geology}]
      rescue:
        - name: Keep the refusal of the recorded commands
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: Check that the role tried to write it
      ansible.builtin.assert:
        that: refusal | default('') is search('the recording has no answer to .*(load|add)')
