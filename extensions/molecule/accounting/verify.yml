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
          - exported | map(attribute='users') | list == slurm_accounts | map(attribute='users') | list
      vars:
        exported: "{{ accounting_exported.slurm_accounts | sort(attribute='name') }}"

    - name: Plan a new user
      hpcops.cluster.slurm_accounts:
        accounts: [{name: climate, users: [clim1, clim2]}]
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
